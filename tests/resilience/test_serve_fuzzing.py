"""schemathesis against the running server: the bounds and wrong types of every field.

TOTAL_RECALL_TEST_EXAMPLES=500 adds that many random requests a route, and chains of calls.
"""

import os
import subprocess
import sys

from properties import HYPOTHESIS_HOME


def test_the_rest_api_keeps_to_its_openapi_document(web, cli):
    cli.ok("remember", "--rule", "Never push to the main branch.")
    examples = os.environ.get("TOTAL_RECALL_TEST_EXAMPLES")
    options = {
        "--header": f"Authorization: Bearer {web.token()}",
        "--checks": "all",
        # DELETE archives, so the node can still be fetched.
        "--exclude-checks": "use_after_free",
        "--seed": "7",
        "--max-examples": examples or "3",
        "--phases": "coverage,fuzzing,stateful" if examples else "coverage",
        "--generation-database": "none",
        "--suppress-health-check": "too_slow",
    }
    words = [word for option in options.items() for word in option]
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{web.url}/openapi.json", *words]
    variables = os.environ | {"HYPOTHESIS_STORAGE_DIRECTORY": str(HYPOTHESIS_HOME)}
    run = subprocess.run(command, capture_output=True, text=True, env=variables)
    print(run.stdout)
    assert run.returncode == 0, run.stderr
    assert "Tested: 9" in run.stdout
