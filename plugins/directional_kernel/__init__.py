"""The kernel method with a directional weighting."""

from rirbench import Method, hookimpl

BIBTEX = """@article{ueno2021,
  author = {Ueno, Natsuki and Koyama, Shoichi and Saruwatari, Hiroshi},
  title = {Directionally Weighted Wave Field Estimation Exploiting Prior Information
           on Source Direction},
  journal = {IEEE Transactions on Signal Processing},
  volume = {69},
  pages = {2383--2395},
  year = {2021},
  doi = {10.1109/TSP.2021.3070228}
}"""


@hookimpl
def rirbench_methods() -> list[Method]:
    return [
        Method(
            "directional-kernel",
            task="field",
            solve=f"{__name__}.solve:solve",
            summary="Kernel ridge regression, weighted towards the source",
            description="As `kernel`, but sound is expected mostly from about the source's "
            "direction, by a von Mises-Fisher density. The direction is read from the direct "
            "sound. In each octave, cross-validation chooses how sharp the density is, and how "
            "much diffuse sound to mix with it.",
            citation="After Ueno, Koyama and Saruwatari, IEEE Trans. Signal Process. 69, 2021",
            bibtex=BIBTEX,
            tuned_on="the validation splits",
        )
    ]
