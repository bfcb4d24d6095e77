"""A physics-informed network, after Pezzoli, Antonacci and Sarti (2023)."""

from rirbench import Method, hookimpl

BIBTEX = """@misc{pezzoli2023,
  author = {Pezzoli, Mirco and Antonacci, Fabio and Sarti, Augusto},
  title = {Implicit neural representation with physics-informed neural networks for the
           reconstruction of the early part of room impulse responses},
  howpublished = {arXiv:2306.11509},
  year = {2023}
}"""


@hookimpl
def rirbench_methods() -> list[Method]:
    return [
        Method(
            "pinn",
            task="field",
            solve=f"{__name__}.fit:pinn",
            summary="A network of sines, fitted under the wave equation",
            description="A network maps position and time to pressure. It is fitted to the known "
            "microphones of one case, while a second loss holds it to the wave equation at random "
            "points around the array.",
            citation="After Pezzoli, Antonacci and Sarti, arXiv:2306.11509",
            bibtex=BIBTEX,
            tuned_on="simulated rooms",
            caveat="Its size and training schedule are rirbench's own, not the paper's.",
            # Another processor's rounding acts like another seed.
            tolerances={"nmse": 1.5, "nmse_missing": 1.5, "nmse_pooled": 1.5},
        )
    ]
