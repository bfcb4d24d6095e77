"""Generalised cross-correlation with the phase transform (Knapp and Carter, 1976)."""

from rirbench import Method, hookimpl

BIBTEX = """@article{knapp1976,
  author = {Knapp, Charles H. and Carter, G. Clifford},
  title = {The Generalized Correlation Method for Estimation of Time Delay},
  journal = {IEEE Transactions on Acoustics, Speech, and Signal Processing},
  volume = {24},
  number = {4},
  pages = {320--327},
  year = {1976},
  doi = {10.1109/TASSP.1976.1162830}
}"""


@hookimpl
def rirbench_methods() -> list[Method]:
    return [
        Method(
            "gcc-phat",
            task="ssl",
            solve=f"{__name__}.solve:gcc_phat",
            summary="The angle to the pair's axis, from the direct sound's delay",
            description="The classic estimate of the delay between two microphones. Every "
            "frequency that holds sound counts equally, and the delay that lines up most of their "
            "phases wins. It needs no training and no heights.",
            caveat="It makes no use of the surface, so it gives neither azimuth nor elevation.",
            citation="Knapp and Carter, IEEE Trans. ASSP 24(4), 1976",
            bibtex=BIBTEX,
        )
    ]
