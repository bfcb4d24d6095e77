"""The deep prior of Pezzoli et al. (2022): as published, and tuned for speed."""

from rirbench import Method, hookimpl

BIBTEX = """@article{pezzoli2022,
  author = {Pezzoli, Mirco and Perini, Davide and Bernardini, Alberto and Borra, Federico
            and Antonacci, Fabio and Sarti, Augusto},
  title = {Deep Prior Approach for Room Impulse Response Reconstruction},
  journal = {Sensors},
  volume = {22},
  number = {7},
  pages = {2710},
  year = {2022},
  doi = {10.3390/s22072710}
}"""

IDEA = (
    "A convolutional network, a MultiResUNet, is fed with noise and fitted to the kept channels of "
    "this one array. It fits smooth wavefronts sooner than anything else, so its output also fills "
    "the missing channels. It is trained on no other data."
)
VARIANTS = [
    (
        "dp-paper",
        "The deep prior with the paper's settings",
        "This one has the paper's four levels, its L1 loss and its 3,000 steps.",
        "nothing by rirbench, as its settings are the paper's",
    ),
    (
        "dp",
        "The deep prior, tuned for speed",
        "This one has three levels and 480 steps, divides the decay out of its loss, and fits a "
        "long response in segments.",
        "simulated rooms, and its segments were checked on one case of KTH",
    ),
]


@hookimpl
def rirbench_methods() -> list[Method]:
    return [
        Method(
            name,
            task="interp",
            solve=f"{__name__}.fit:{name.replace('-', '_')}",
            summary=summary,
            description=f"{IDEA} {recipe}",
            tuned_on=tuned_on,
            citation="Pezzoli et al., Sensors 22(7), 2022",
            bibtex=BIBTEX,
            # Another processor's rounding acts like another seed: see docs/publishing.md.
            tolerances={"nmse": 1.5, "nmse_missing": 1.5},
        )
        for name, summary, recipe, tuned_on in VARIANTS
    ]
