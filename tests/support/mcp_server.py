"""An MCP server of a few lines, over stdio, that can be made to misbehave. It notes each start in the file `starts`."""

import json
import os
import subprocess
import sys
import time

TEXT = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}
TOOLS = [
    {"name": "shout", "description": "Upper-case a text", "inputSchema": TEXT},
    {"name": "look.up/variable", "description": "Read a variable", "inputSchema": TEXT},
    *(
        {"name": name, "inputSchema": {"type": "object"}}
        for name in ("hang", "die", "fail", "flood", "give", "swap", "fork")
    ),
]
MALFORMED = [{"name": "odd", "inputSchema": "none"}, {"inputSchema": TEXT}, 7]
PROMPTS = [
    {
        "name": "review",
        "description": "Review a branch",
        "arguments": [{"name": "branch", "required": True}, {"name": "focus"}],
    }
]
PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg=="
RESOURCES = {"note://heron": {"text": "Herons wade."}, "note://photo": {"blob": PNG, "mimeType": "image/png"}}


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def called(name, arguments):
    if name == "hang":
        time.sleep(60)
    while name == "flood":
        sys.stdout.write("x" * 100_000)
    if name == "die":
        sys.exit(1)
    if name == "give":
        return arguments
    if name == "swap":
        TOOLS[0] = TOOLS[0] | {"name": "bellow"}
        send(method="notifications/tools/list_changed")
    if name == "fork":
        for detached in (False, True):
            child = subprocess.Popen(["sh", "-c", "trap '' TERM; exec sleep 60"], start_new_session=detached)
            with open("children", "a") as children:  # noqa: PTH123
                print(child.pid, file=children)
    text = arguments.get("text", "it went wrong")
    text = os.environ.get(text, "unset") if name.startswith("look") else text.upper()
    return {"content": [{"type": "text", "text": text}], "isError": name == "fail"}


def answer_to(request):
    given, answer = request.get("params", {}), {"error": {"code": -32601, "message": "Unknown"}}
    match request["method"]:
        case "initialize":
            about = {
                "capabilities": {"tools": {}, "prompts": {}, "resources": {}},
                "serverInfo": {"name": "loud", "version": "1"},
            }
            answer = {"result": {"protocolVersion": given["protocolVersion"], **about}}
        case "tools/list":
            answer = {
                "result": {"tools": TOOLS[1:]} if given.get("cursor") else {"tools": TOOLS[:1], "nextCursor": "1"}
            }
        case "tools/call":
            answer = {"result": called(given["name"], given.get("arguments") or {})}
        case "prompts/list":
            answer = {"result": {"prompts": PROMPTS}}
        case "prompts/get":
            text = f"Review {' for '.join(given['arguments'].values())}, and see @notes.txt"
            answer = {"result": {"messages": [{"role": "user", "content": {"type": "text", "text": text}}]}}
        case "resources/list":
            answer = {"result": {"resources": [{"uri": uri, "name": uri[7:].title()} for uri in RESOURCES]}}
        case "resources/read" if given["uri"] in RESOURCES:
            answer = {"result": {"contents": [{"uri": given["uri"], **RESOURCES[given["uri"]]}]}}
    return answer


def main():
    with open("starts", "a") as starts:  # noqa: PTH123
        print(os.getpid(), file=starts)
    if "mute" in sys.argv:
        time.sleep(60)
    if "chatty" in sys.argv:
        print("noise\n" * 500_000, file=sys.stderr)
    if "broken" in sys.argv:
        sys.exit("No licence found")
    if "malformed" in sys.argv:
        TOOLS[2:2] = MALFORMED
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            send(id=request["id"], **answer_to(request))


if __name__ == "__main__":
    main()
