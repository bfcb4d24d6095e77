"""A sparse sum of plane waves at each frequency (Verburg and Fernandez-Grande, 2018)."""

from rirbench import Method, hookimpl

BIBTEX = """@article{verburg2018,
  author = {Verburg, Samuel A. and Fernandez-Grande, Efren},
  title = {Reconstruction of the sound field in a room using compressive sensing},
  journal = {The Journal of the Acoustical Society of America},
  volume = {143},
  number = {6},
  pages = {3770--3779},
  year = {2018}
}"""


@hookimpl
def rirbench_methods() -> list[Method]:
    return [
        Method(
            "plane-waves",
            task="field",
            solve=f"{__name__}.solve:plane_waves",
            summary="A sparse fit of plane waves",
            description="At each frequency, plane waves from many directions are fitted to the "
            "microphones under an L1 penalty, which favours few waves. The penalty is chosen in "
            "each octave by hiding some of the microphones.",
            citation="Verburg and Fernandez-Grande, JASA 143(6), 2018",
            bibtex=BIBTEX,
            tuned_on="simulated rooms",
        )
    ]
