"""MIRAGE (Di Carlo, Deleforge and Bertin, 2019): a network finds the echoes' delays."""

from pathlib import Path

from rirbench import Method, hookimpl

BIBTEX = """@inproceedings{dicarlo2019,
  author = {Di Carlo, Diego and Deleforge, Antoine and Bertin, Nancy},
  title = {{MIRAGE}: {2D} Source Localization Using Microphone Pair Augmentation with Echoes},
  booktitle = {IEEE International Conference on Acoustics, Speech and Signal Processing (ICASSP)},
  pages = {775--779},
  year = {2019},
  doi = {10.1109/ICASSP.2019.8683534}
}"""


@hookimpl
def rirbench_methods() -> list[Method]:
    return [
        Method(
            name,
            task="ssl",
            solve=f"{__name__}.solve:solve",
            setup=f"{__name__}.solve:load_{variety}",
            train=f"{__name__}.train:train_{variety}",
            files=[Path(__file__).with_name(f"{name}.safetensors")],
            summary=f"MIRAGE, trained on {signals}",
            description="A fully connected network reads the level and phase differences between "
            "the two microphones, and gives the delays of the direct sound and of the surface's "
            "echo. The answer is the direction that fits those delays best. The paper's simulator "
            "and speech were others than ours. It takes only a spacing of 10 cm and heights of 2 "
            "to 30 cm, and skips other cases.",
            caveat="It is our implementation, trained on our scenes.",
            citation="Di Carlo, Deleforge and Bertin, ICASSP 2019",
            bibtex=BIBTEX,
            trained_on=f"90,000 simulated rooms with {signals}",
        )
        for name, variety, signals in [
            ("mirage", "clean", "white noise"),
            ("mirage-noisy", "noisy", "noisy speech of the train readers"),
        ]
    ]
