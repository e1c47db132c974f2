"""`--json`: a whole run in one file, with a line for each case."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from adk_edd.core.files import write_text
from adk_edd.core.result import Run
from adk_edd.report.repeats import repeats_data
from adk_edd.runner.storage import FORMAT, encode


def write_json(run: Run, path: Path, exit_code: int) -> None:
    write_text(path, _chunks(run, exit_code))


def _chunks(run: Run, exit_code: int) -> Iterator[str]:
    head = {"format": FORMAT, "run_id": run.info.run_id, "exit_code": exit_code, "summary": run.summary}
    head["usage"] = {role: asdict(run.usage(role)) | {"cost": run.cost(role)} for role in ("agent", "judge")}
    yield f'{json.dumps(head)[:-1]},\n "repeats": {json.dumps(repeats_data(run.cases), ensure_ascii=False)},'
    yield f'\n "run": {encode(run.info)},\n "cases": ['
    for index, case in enumerate(run.full_cases()):
        yield f"{',' if index else ''}\n  {encode(case)}"
    yield "\n ]}\n"
