"""An MCP server of a few lines, over stdio, that can be made to misbehave. It notes each start in the file `starts`."""

import json
import os
import sys
import time

TEXT = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}
TOOLS = [
    {"name": "shout", "description": "Upper-case a text", "inputSchema": TEXT},
    {"name": "look.up/variable", "description": "Read a variable", "inputSchema": TEXT},
    *({"name": name, "inputSchema": {"type": "object"}} for name in ("hang", "die", "fail", "flood")),
]


def called(name, arguments):
    if name == "hang":
        time.sleep(60)
    while name == "flood":
        sys.stdout.write("x" * 100_000)
    if name == "die":
        sys.exit(1)
    text = arguments.get("text", "it went wrong")
    text = os.environ.get(text, "unset") if name.startswith("look") else text.upper()
    return {"content": [{"type": "text", "text": text}], "isError": name == "fail"}


def main():
    with open("starts", "a") as starts:  # noqa: PTH123
        print(os.getpid(), file=starts)
    if "mute" in sys.argv:
        time.sleep(60)
    if "chatty" in sys.argv:
        print("noise\n" * 500_000, file=sys.stderr)
    if "broken" in sys.argv:
        sys.exit("No licence found")
    for request in map(json.loads, sys.stdin):
        given, answer = request.get("params", {}), {"error": {"code": -32601, "message": "Unknown"}}
        match request["method"]:
            case "initialize":
                about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "loud", "version": "1"}}
                answer = {"result": {"protocolVersion": given["protocolVersion"], **about}}
            case "tools/list":
                answer = {
                    "result": {"tools": TOOLS[1:]} if given.get("cursor") else {"tools": TOOLS[:1], "nextCursor": "1"}
                }
            case "tools/call":
                answer = {"result": called(given["name"], given.get("arguments") or {})}
        if "id" in request:
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)


if __name__ == "__main__":
    main()
