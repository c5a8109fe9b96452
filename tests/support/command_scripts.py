"""Scripts for the tests of the user's own commands."""

import json

IN_PROJECT = ".total-recall-team/commands"


def script(body, risk="none", help="Does a thing.", more=""):
    return f"#!/bin/sh\n# help: {help}\n# risk: {risk}\n{more}{body}\n"


def create(cli, name, body, *options, **header):
    result = cli("command", "create", name, *options, input=script(body, **header))
    assert result.exit_code == 0, result.output
    return result


def error_of(result):
    return result.exit_code, json.loads(result.stdout)["error"]["code"]
