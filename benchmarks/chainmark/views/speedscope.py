"""Profiles in speedscope's file format."""

from __future__ import annotations

import json

from ..results.file_records import ProfileResults


def speedscope(results: ProfileResults) -> str:
    """With one sampled profile for each case."""
    frames: dict[str, int] = {}
    profiles = []
    for case in results.cases:
        if case.stacks:
            weights = [stack.samples for stack in case.stacks]
            samples = [
                [frames.setdefault(json.dumps(each.to_json()), len(frames)) for each in stack.frames]
                for stack in case.stacks
            ]
            extent = {"unit": "none", "startValue": 0, "endValue": sum(weights)}
            profiles.append({"type": "sampled", "name": case.label, **extent, "samples": samples, "weights": weights})
    schema = "https://www.speedscope.app/file-format-schema.json"
    return json.dumps({"$schema": schema, "shared": {"frames": list(map(json.loads, frames))}, "profiles": profiles})
