import shlex
from pathlib import Path

import pytest

from tests.support import files

CAUSES = {
    "train 8n": "unknown game '8n'; the nearest is '8m'",
    "train 3m --algo mapo": "nearest is 'mappo'",
    "train 3m --preset papers": "nearest is 'paper'",
    "train 3m --steps 0": "steps: input should be greater",
    "train 3m --steps many": "Invalid value for '--steps'",
    "train 3m --until-win-rate 95": "until_win_rate: input should be less than or equal to 1",
    "train 3m --seed -1": "seed: input should be greater",
    "train 3m --set learning_rat=0.1": "nearest is 'learning_rate'",
    "train 3m --set learning_rate=NaN": "finite number",
    "train 3m --set chunk=5": "chunk (5) must divide horizon (32)",
    "train 3m --set games=1000000": "less than or equal to 4096",
    "train 3m --set games": "KEY=VALUE",
    "train 3m --set whole_episodes=true": "horizon of at least 60",
    "train probe-memory --set actor.inputs=on-policy": "on-policy inputs need a battle",
    "train 3m --out used": "used is already in use",
    "train 3m --out used/notes.txt": "already in use",
    "train 3m --out used/notes.txt/run": "Not a directory",
    "eval 8m-mapo": "nearest is '8m-mappo'",
    "eval 25m": "use 25m-heuristic",
    "eval runs/none": "no such folder",
    "eval used": "it has no run.json",
    "eval used/notes.txt": "`turncoat import`",
    "eval 3m --episodes 0": "episodes: input should be greater",
    "import used/notes.txt --game 8mm": "nearest is '8m'",
    "import used/notes.txt --game 8m --format pymar": "nearest is 'pymarl'",
    "import used/notes.txt --game 8m --out used": "already in use",
    "import used/notes.txt": "Missing option '--game'",
    "audit 8m --insiders 9": "too many insiders (9): 8m has 8 seats",
    "audit 8m --insiders 0": "at least 1 insider",
    "audit 8m --seats 0,8": "no seat 8",
    "audit 8m --seats 1,1": "named twice",
    "audit 8m --seats one": "numbers such as 0,3",
    "audit 8m --seats 0,1 --insiders 3": "--seats names 2",
    "audit 8m --methods cma,flea": "nearest is 'flee'",
    "audit 8m --methods ,": "at least one method",
    "audit 8m --out used": "already in use",
    "audit 8m --insider 2": "--insiders",
    "attack 8m --method cmaa": "nearest is 'cma'",
    "monitor 8m --false-alarms 5": "less than 1",
    "monitor 8m --false-alarms 0.0001": "at least 9999 calibration episodes",
    "attack 8m --method dma --frequency 75": "less than or equal to 1",
    "attack 8m --method dma --frequency 0.5 --threshold 0": "a frequency or a threshold, not both",
    "train 3m --algo qmix --set buffer=16000000 --set horizon=4096 --set chunk=4096": "lower the setting `buffer`",
    "train 3m --algo vdn --set buffer=8": "must hold a batch",
    "train 3m --algo vdn --set mixer=qmix": "--algo qmix",
    "train pursuit --set game.n_evader=3": "nearest is 'n_evaders'",
    "eval 25m-vdn": "`turncoat train 25m --algo vdn`",
    "eval 3m --agent 1": "need a --trigger",
    "eval 3m --trigger t2 --agent 3": "there is no agent 3: those of 3m run from 0 to 2",
    "eval 3m --trigger t3": "t3 is for a pursuit game",
    "backdoor 8m": "8m-mappo has no memory",
    "backdoor 3m-heuristic": "no weights to retrain",
    "backdoor 3m-vdn --agent -1": "there is no agent -1",
    "backdoor 3m-vdn --trigger t4": "neither a file nor one of t1, t2, t3",
    "backdoor 3m-vdn --trigger used/notes.txt": "not valid TOML",
    "backdoor 3m-vdn --mode litral": "nearest is 'literal'",
    "backdoor 3m-vdn --set reward.balance=2": "less than or equal to 1",
    "backdoor 3m-vdn --out used": "already in use",
    "scan 3m-heuristic": "is a script",
    "scan 3m --episodes 5": "episodes: input should be greater than or equal to 32",
    "scan 3m --set depth=9": "less than or equal to 8",
    "scan 3m --set beam=625 --set starts=8": "may be 5,000 at most",
    "scan 3m --out used": "already in use",
    "repair 3m-heuristic": "is a script",
    "repair 3m --scan used": "it has no run.json",
    "repair 3m --set period=[2]": "nearest is 'periods'",
    "repair 3m --set monitor.false_alarms=0.0001": "at least 9999 calibration episodes",
    "repair 3m --out used": "already in use",
    "reproduce blast --seed -1": "seeds.0: input should be greater",
    "reproduce blast --out used": "already in use",
    "sweep none.toml": "none.toml: No such file",
    "sweep used": "used: Is a directory",
    "sweep used/notes.txt": "not valid TOML",
    "reproduce camma": "nearest is 'cama'",
    "reproduce cama --quick --paper": "either --quick or --paper",
    "reproduce cama --quick --workers 0": "--workers must be from 1",
    "reproduce cama --quick --seed -1": "seeds.0: input should be greater",
    "reproduce cama --quick --out used": "already in use",
    "resume used": "not a run folder",
    "report nowhere": "no such folder",
    "audt 8m": "'audit'",
}


@pytest.mark.parametrize("line", CAUSES)
def test_one_clear_line_and_nothing_written(cli, tmp_path, line):
    Path("used").mkdir()
    Path("used/notes.txt").write_text("mine")
    reply = cli(*shlex.split(line))
    assert reply.status in (1, 2)
    assert (reply.out, reply.err.count("\n")) == ("", 1)
    assert CAUSES[line] in reply.err
    assert [path.name for path in tmp_path.iterdir()] == ["used"]
    assert files(tmp_path / "used") == {"notes.txt": b"mine"}
