"""An MCP server with as many tools as its argument says, on standard input and output."""

import json
import sys

VERBS = "list", "get", "create", "update", "delete"
THINGS = "issue", "comment", "label", "branch", "release", "page", "project", "team"


def tool(number):
    verb, thing = VERBS[number % 5], THINGS[number // 5 % 8]
    return {
        "name": f"{verb}_{thing}{number // 40 or ''}",
        "description": f"Will {verb} one <b>{thing}</b> of the signed-in account, by its id.",
        "inputSchema": {"type": "object", "properties": {"id": {"type": "string"}}},
    }


def answer(message):
    match message["method"]:
        case "initialize":
            about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "t", "version": "1"}}
            return {"result": {"protocolVersion": "2025-06-18", **about}}
        case "tools/list":
            return {"result": {"tools": [tool(number) for number in range(int(sys.argv[1]))]}}
        case "tools/call":
            text = f"Ran {message['params']['name']}"
            return {"result": {"content": [{"type": "text", "text": text}]}}
    return {"error": {"code": -32601, "message": "Unknown method"}}


if __name__ == "__main__":
    for line in sys.stdin:
        if "id" in (message := json.loads(line)):
            print(
                json.dumps({"jsonrpc": "2.0", "id": message["id"], **answer(message)}), flush=True
            )
