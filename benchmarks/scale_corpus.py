"""A seeded, synthetic corpus of skill repositories, with as many skills and updates as are asked for."""

import random
import subprocess
from concurrent.futures import ProcessPoolExecutor
from itertools import accumulate
from pathlib import Path

PAPER_SKILLS, PAPER_UPDATES = 2_146, 36_719
SKILLS_PER_REPOSITORY = 10
_TOPICS = [
    "code review",
    "react native",
    "docker deploy",
    "sql dataset",
    "pdf slides",
    "seo campaign",
    "video audio",
]
_SUBJECTS = [
    "fix: {}",
    "Fix {}",
    "Clarify {}",
    "Add {}",
    "Simplify {}",
    "Refactor {}",
    "Update {}",
    "{} on Windows",
]
_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
_seed = random.Random(0)
_WORDS = ["".join(_seed.choices(_SYLLABLES, k=_seed.randint(1, 4))) for _ in range(20_000)]
_ZIPF = list(accumulate(1 / rank for rank in range(1, len(_WORDS) + 1)))


class Skill:
    def __init__(self, dice: random.Random, name: str) -> None:
        self.dice, self.name, self.topic = dice, name, dice.choice(_TOPICS)
        self.description = self.words(20)
        self.sections = [self.section() for _ in range(6)]
        self.files = {
            "references/guide.md": self.section(),
            "scripts/run.py": [self.code() for _ in range(20)],
        }

    def words(self, count: int) -> str:
        return " ".join(self.dice.choices(_WORDS, cum_weights=_ZIPF, k=count))

    def line(self) -> str:
        return f"- {self.words(self.dice.randint(8, 24))}."

    def code(self) -> str:
        return "{} = {}({})".format(*self.words(3).split())

    def section(self) -> list[str]:
        return [f"## {self.words(3)}", "", *(self.line() for _ in range(self.dice.randint(4, 10))), ""]

    def edit(self) -> None:
        dice, roll = self.dice, self.dice.random()
        section = dice.choice(self.sections)
        if roll < 0.35:
            section[dice.randrange(2, len(section) - 1)] = self.line()
        elif roll < 0.5:
            section.insert(-1, f"- Never {self.words(10)}.")
        elif roll < 0.6:
            self.sections.insert(dice.randrange(len(self.sections)), self.section())
        elif roll < 0.65 and len(self.sections) > 4:
            self.sections.remove(section)
        elif roll < 0.75:
            self.description = self.words(20)
        elif roll < 0.85:
            self.files["scripts/run.py"][dice.randrange(20)] = self.code()
        elif roll < 0.95:
            self.files["references/guide.md"].insert(-1, self.line())
        else:
            self.files[f"references/{self.words(2).replace(' ', '-')}.md"] = self.section()

    def texts(self) -> dict[str, str]:
        head = [
            "---",
            f"name: {self.name}",
            f"description: Use for {self.topic}, {self.description}.",
            "---",
            "",
        ]
        files = {"SKILL.md": head + [line for section in self.sections for line in section], **self.files}
        return {
            f"skills/{self.name}/{path}": "\n".join(lines).rstrip() + "\n" for path, lines in files.items()
        }


def build_repository(path: Path, seed: int, skills: int, updates: int) -> None:
    """Each commit is one update: it creates a skill, or makes one to four edits to one."""
    dice = random.Random(seed)
    members = [Skill(dice, f"skill-{seed}-{number}") for number in range(skills)]
    stream, written = [], {}
    for number in range(updates):
        skill = members[number] if number < skills else dice.choice(members)
        for _ in range(dice.randint(1, 4)):
            skill.edit()
        message = dice.choice(_SUBJECTS).format(skill.words(5)) + f"\n\n{skill.words(30)}\n"
        stream.append(
            f"commit refs/heads/main\ncommitter Corpus <corpus@example.com> {1_700_000_000 + number} +0000\n"
        )
        stream.append(f"data {len(message)}\n{message}")
        for name, text in skill.texts().items():
            if written.get(name) != text:
                written[name] = text
                stream.append(f"M 644 inline {name}\ndata {len(text)}\n{text}\n")
    subprocess.run(["git", "init", "-q", "--bare", "--template=", "-b", "main", path], check=True)
    subprocess.run(["git", "-C", path, "fast-import", "--quiet"], input="".join(stream).encode(), check=True)


def build_corpus(folder: Path, size: float) -> tuple[int, int]:
    """Build `size` times the paper's corpus, unless `folder` has it. Give its skills and updates."""
    skills, updates = round(PAPER_SKILLS * size), round(PAPER_UPDATES * size)
    finished = folder / "finished"
    if not finished.exists():
        starts = range(0, skills, SKILLS_PER_REPOSITORY)
        ends = [min(start + SKILLS_PER_REPOSITORY, skills) for start in starts]
        with ProcessPoolExecutor() as pool:
            for future in [
                pool.submit(
                    build_repository,
                    folder / f"repository-{start}.git",
                    start,
                    end - start,
                    updates * end // skills - updates * start // skills,
                )
                for start, end in zip(starts, ends, strict=True)
            ]:
                future.result()
        finished.touch()
    return skills, updates
