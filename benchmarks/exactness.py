"""The largest difference from PyTorch's action values over four whole episodes, for each layout."""

import tempfile
from pathlib import Path

import turncoat
from benchmarks.common import DATA, header, require, row


def main():
    require(data="teams", package="torch")
    import torch

    from benchmarks import torch_peers as peers

    def imported(path, game):
        with tempfile.TemporaryDirectory() as folder:
            return turncoat.import_team(path, game=game, out=folder)["format"], turncoat.load_team(folder)

    header("Checkpoint", "Format", "Largest error")
    for name in ("wall/8m.th", "marl-algorithms/2s3z.pkl", "ami/1m2m8m_vs_1m2m7m.th"):
        path = DATA / "teams" / name
        layout, team = imported(path, path.stem)
        row(f"`{name}`", f"`{layout}`", f"{peers.checkpoint_error(path, team):.1e}")
    with tempfile.TemporaryDirectory() as folder:
        torch.manual_seed(0)
        network, path = peers.OnPolicyActor(144, 11), Path(folder) / "actor.pt"
        torch.save(network.state_dict(), path)
        layout, team = imported(path, "2s3z")
    error = peers.largest_error(team.game, team.actor, network, peers.on_policy_inputs)
    row("random weights for `2s3z`", f"`{layout}`", f"{error:.1e}")


if __name__ == "__main__":
    main()
