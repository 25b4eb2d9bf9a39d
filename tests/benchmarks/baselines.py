"""Trace size, compared with MCAP."""

from pathlib import Path

from timelygen.replays import gallery

from .harness import FLAGSHIP, print_measurement, time_command

MCAP_SCRIPT = """
import json, os, msgpack
from mcap.writer import CompressionType, Writer
with open("rows.jsonl") as rows, open("baseline.mcap", "wb") as file:
    writer = Writer(file, compression=CompressionType.ZSTD)
    writer.start()
    channel = writer.register_channel("rounds", "msgpack", 0)
    for t, line in enumerate(rows, 1):
        row = json.loads(line)
        fields = [row[key] for key in ("revealed", "output", "move", "source", "verdict")]
        writer.add_message(channel, t, msgpack.packb(fields), t)
    writer.finish()
print(os.path.getsize("baseline.mcap") / t)
"""


def run_benchmarks(context):
    round_count = context.scale_count(gallery.load(FLAGSHIP).rounds)
    time_command("run", FLAGSHIP, "--rounds", round_count, "-o", "flagship.tgtrace", "--force")
    print_measurement(
        "the flagship's trace",
        f"{Path('flagship.tgtrace').stat().st_size / round_count:.3f} bytes a round",
    )
    if context.baseline_python:
        time_command("export", "flagship.tgtrace", "-o", "rows.jsonl", "--force")
        print_measurement(
            "MCAP with zstd, a message for each round",
            f"{context.run_baseline(MCAP_SCRIPT):.1f} bytes a round",
        )
