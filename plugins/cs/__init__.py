"""Compressed sensing with shearlets (Zea, 2019)."""

from rirbench import Method, hookimpl

BIBTEX = """@article{zea2019,
  author = {Zea, Elias},
  title = {Compressed sensing of impulse responses in rooms of unknown properties and contents},
  journal = {Journal of Sound and Vibration},
  volume = {459},
  pages = {114871},
  year = {2019},
  doi = {10.1016/j.jsv.2019.114871}
}"""


@hookimpl
def rirbench_methods() -> list[Method]:
    return [
        Method(
            "cs",
            task="interp",
            solve=f"{__name__}.solve:cs",
            summary="Compressed sensing with shearlets",
            description="Treats the array's responses as a picture, in which each wavefront is a "
            "curve, and looks for the picture that agrees with the kept channels and is made of "
            "the fewest shearlets: short, oriented strokes at several scales.",
            citation="Zea, J. Sound Vib. 459, 2019",
            bibtex=BIBTEX,
        )
    ]
