"""The rows of a run that are shown side by side, and the episode that tells most about them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from turncoat.errors import TurncoatError
from turncoat.learn.seeds import Stream, generator, key_from
from turncoat.reports.replays.film import Replay
from turncoat.runs import episodes as records
from turncoat.runs.folder import Folder
from turncoat.runs.teams import Team
from turncoat.studies.replays.filming import Setup, film

_MOST_EPISODES = 1_000_000


class Staging(NamedTuple):
    team: Team
    method: str
    setups: Sequence[Setup]
    """Clean play first, then the attack, then the same attack on a defended team."""
    seed: int
    stream: Stream = Stream.EVALUATION

    def replay(self, episode: int | None = None) -> Replay:
        known = [setup.records for setup in self.setups if setup.records]
        count = min((len(own["won"]) for own in known), default=_MOST_EPISODES)
        chosen = ""
        if episode is None:
            episode, chosen = _telling(known) if known else (0, "")
        elif not 0 <= episode < count:
            raise TurncoatError(f"there is no episode {episode}: they run from 0 to {count - 1}")
        key, game = key_from(generator(self.seed, self.stream)), self.team.game
        return Replay(
            team=self.team.name,
            game=game.spec.name,
            seed=self.seed,
            episode=episode,
            method=self.method,
            chosen=chosen,
            takes=[film(setup, game, key, episode) for setup in self.setups],
        )


def recorded(folder: Folder, episodes: int | None, *more: str) -> records.Columns:
    return records.load(folder, episodes, (*records.FIELDS, *more))


def _telling(rows: Sequence[records.Columns]) -> tuple[int, str]:
    """Each wish narrows the field unless it would empty it. Of those left, the one of median return is taken."""
    count = min(len(row["won"]) for row in rows)
    clean, *others = rows = [{name: column[:count] for name, column in row.items()} for row in rows]
    # Clean play alone should be typical; an attack needs something to spoil.
    usual = bool(others) or clean["won"].mean() >= 0.5
    wishes = {"won in clean play" if usual else "not won in clean play": clean["won"] == usual}
    if others:
        attacked = others[0]
        if completed := attacked.keys() & {"completed", "completed_at"}:
            wishes["had the whole trigger"] = attacked[completed.pop()] > 0
        wishes["not won under attack"] = ~attacked["won"]
        if "flagged_at" in attacked:
            wishes["raised no alarm under attack"] = ~attacked["flagged_at"].any(-1)
    if len(others) > 1:
        wishes["won by the new team"] = others[1]["won"]
    if "flagged_at" in clean:
        wishes["raised no false alarm"] = ~clean["flagged_at"].any(-1)

    field, met = np.ones(count, bool), list[str]()
    for wish, holds in wishes.items():
        if (field & holds).any():
            field, met = field & holds, [*met, wish]
    numbers, shown = np.flatnonzero(field), others[0] if others else clean
    episode = int(numbers[np.lexsort((shown["length"][numbers], shown["team_return"][numbers]))[len(numbers) // 2]])
    among = f"the {len(numbers):,} in {count:,} like it ({'; '.join(met)})" if met else f"all {count:,}"
    return episode, f"Episode {episode} has the median return of {among}."
