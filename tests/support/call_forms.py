"""A call as each family of models writes it in text: `FORMS[family](name, arguments)`."""

# DeepSeek's tokens are written with full-width bars.
# ruff: noqa: RUF001

import json


def _object(name, arguments, key="arguments", **options):
    return json.dumps({"name": name, key: arguments}, **options)


def _each(template, arguments, joint=""):
    return joint.join(template.format(key, value) for key, value in arguments.items())


def _python(name, arguments):
    return f"{name}({_each('{}={!r}', arguments, ', ')})"


def _qwen_xml(name, arguments):
    parameters = _each("<parameter={}>\n{}\n</parameter>\n", arguments)
    return f"<tool_call>\n<function={name}>\n{parameters}</function>\n</tool_call>"


def _invoke(name, arguments, prefix="", extra=""):
    parameters = _each(f'<{prefix}parameter name="{{}}"{extra}>{{}}</{prefix}parameter>\n', arguments)
    invoke = f'<{prefix}invoke name="{name}">\n{parameters}</{prefix}invoke>'
    return f"<{prefix}function_calls>\n{invoke}\n</{prefix}function_calls>"


def _glm(name, arguments):
    pairs = _each("<arg_key>{}</arg_key>\n<arg_value>{}</arg_value>\n", arguments)
    return f"<tool_call>{name}\n{pairs}</tool_call>"


def _gemma(name, arguments, quote='<|"|>'):
    return f"call:{name}{{{_each(f'{{}}:{quote}{{}}{quote}', arguments, ',')}}}"


def _deepseek(inner):
    return f"<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>{inner}<｜tool▁call▁end｜><｜tool▁calls▁end｜>"


FORMS = {
    "bare": _object,
    "fenced": lambda n, a: f"```json\n{_object(n, a, indent=2)}\n```",
    "hermes": lambda n, a: f"<tool_call>\n{_object(n, a)}\n</tool_call>",
    "qwen3-coder": _qwen_xml,
    "llama": lambda n, a: f"<|python_tag|>{_object(n, a, 'parameters')}<|eom_id|>",
    "llama-function": lambda n, a: f"<function={n}>{json.dumps(a)}</function>",
    "llama-list": lambda n, a: f"[{_python(n, a)}]",
    "llama-4": lambda n, a: f"<|python_start|>[{_python(n, a)}]<|python_end|>",
    "mistral-list": lambda n, a: f"[TOOL_CALLS] [{_object(n, a)}]",
    "mistral-args": lambda n, a: f"[TOOL_CALLS]{n}[ARGS]{json.dumps(a)}",
    "gemma-braces": lambda n, a: f"<|tool_call>{_gemma(n, a)}<tool_call|>",
    "gemma-parentheses": lambda n, a: f"<|tool_call>call:{n}({_each('{}: {!r}', a, ', ')})<tool_call|>",
    "gemma-bare": _gemma,
    "gemma-tool-code": lambda n, a: f"```tool_code\nprint(default_api.{_python(n, a)})\n```",
    "functiongemma": lambda n, a: f"<start_function_call>{_gemma(n, a, '<escape>')}<end_function_call>",
    "gpt-oss": lambda n, a: (
        f"<|start|>assistant<|channel|>commentary to=functions.{n} <|constrain|>json<|message|>{json.dumps(a)}<|call|>"
    ),
    "gpt-oss-role": lambda n, a: (
        f"<|start|>assistant to=functions.{n}<|channel|>commentary json<|message|>{json.dumps(a)}<|call|>"
    ),
    "deepseek-3": lambda n, a: _deepseek(f"function<｜tool▁sep｜>{n}\n```json\n{json.dumps(a)}\n```"),
    "deepseek-3.1": lambda n, a: _deepseek(f"{n}<｜tool▁sep｜>{json.dumps(a)}"),
    "deepseek-3.2": lambda n, a: _invoke(n, a, "｜DSML｜", ' string="true"'),
    "glm": _glm,
    "kimi": lambda n, a: (
        f"<|tool_calls_section_begin|><|tool_call_begin|>functions.{n}:0<|tool_call_argument_begin|>{json.dumps(a)}"
        "<|tool_call_end|><|tool_calls_section_end|>"
    ),
    "phi": lambda n, a: f"functools[{_object(n, a)}]",
    "phi-tags": lambda n, a: f"<|tool_call|>[{_object(n, a)}]<|/tool_call|>",
    "granite": lambda n, a: f"<|tool_call|>[{_object(n, a)}]",
    "granite-20b": lambda n, a: f"<function_call> {_object(n, a)}",
    "invoke": _invoke,
    "tools-tag": lambda n, a: f"<tools>\n{_object(n, a)}\n</tools>",
    "response-tag": lambda n, a: f"<response>\n{_object(n, a)}\n</response>",
    "nemotron": lambda n, a: f"<TOOLCALL>[{_object(n, a)}]</TOOLCALL>",
    "command": lambda n, a: f"<|START_ACTION|>[{_object(n, a, 'parameters')}]<|END_ACTION|>",
    "internlm": lambda n, a: f"<|action_start|><|plugin|>\n{_object(n, a)}<|action_end|>",
}

# Beginnings without their ends, which would make a careless parser read the rest again and again.
HOSTILE = [
    *(" ", "\n", "[", "<", "`", "```\n", '{"', '{"a": 1}\n', '{"a": x\n', "[f(", "[glob(1), ", "<tool_call>"),
    *('<tool_call>{"name": "', "<function=a>", "<function=a><parameter=b>", "</parameter> ", "<think>", "x</think>"),
    *("<think></think>", '<|tool_call>call:a{b:<|"|>', "<<<<<<< SEARCH\n", "=======\n", ">>>>>>> REPLACE\n", "a.py\n"),
    *("a.py\n<<<<<<< SEARCH\n=======\n>>>>>>> REPLACE\n", "<|start|>assistant", "<tool_call>a(" + "1," * 50),
]
