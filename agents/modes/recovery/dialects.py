"""How each family of models writes calls and thoughts in its text. A new family is a new row."""

# DeepSeek's tokens are written with full-width bars.
# ruff: noqa: RUF001

import re
from dataclasses import dataclass

from .readers import Reader, json_arguments, json_calls, keywords, python_calls, tags


@dataclass(frozen=True)
class CallDialect:
    # It starts a line, or with `<` or `[`. Every repetition has a bound, which keeps the search linear.
    opening: str
    read: Reader
    # Whether the opening can only mean a call. Without that, the text may as well be data or code.
    marked: bool = True


def one_of(*tokens: str) -> str:
    return f"(?:{'|'.join(map(re.escape, tokens))})"


# Tokens that stand before and after calls, and say nothing themselves.
OPENERS = (
    *("<tool_call>", "<tool_calls>", "<function_call>", "<function_calls>", "<seed:tool_call>", "<minimax:tool_call>"),
    *("<|python_tag|>", "<|python_start|>", "<|tool_call|>", "<|tool_calls|>", "<|tool_call_start|>", "[TOOL_CALLS]"),
    *("<|tool_calls_section_begin|>", "<｜tool▁calls▁begin｜>", "<｜DSML｜function_calls>", "<|start|>assistant"),
    *("<TOOLCALL>", "<|START_ACTION|>", "<|action_start|><|plugin|>"),
)
CLOSERS = (
    *("</tool_call>", "</tool_calls>", "</function>", "</function_call>", "</function_calls>", "</seed:tool_call>"),
    *("</minimax:tool_call>", "<|python_end|>", "<|eom_id|>", "<|eot_id|>", "<|/tool_call|>", "<|/tool_calls|>"),
    *("<|tool_call_end|>", "<|tool_calls_section_end|>", "<｜tool▁call▁end｜>", "<｜tool▁calls▁end｜>"),
    *("</｜DSML｜function_calls>", "<tool_call|>", "<|tool_response>", "<end_function_call>", "<|call|>", "<|end|>"),
    *("</TOOLCALL>", "<|END_ACTION|>", "<|action_end|>", "</tools>", "</response>"),
    *("</s>", "<|im_end|>", ",", ";"),
)
# A call in any other kind of fence is code on show.
CALL_FENCES = ("", "json", "xml", "tool", "tool_call", "tool_calls", "tool_code")

THOUGHTS = {
    "<think>": "</think>",
    "<thinking>": "</thinking>",
    "<reasoning>": "</reasoning>",
    "<seed:think>": "</seed:think>",
    "[THINK]": "[/THINK]",
    "◁think▷": "◁/think▷",
    "<|channel>thought": "<channel|>",
    "<|channel|>analysis<|message|>": "<|end|>",
}
ANSWER_OPENERS = ("<|start|>assistant", "<|channel|>final<|message|>", "<|channel|>commentary<|message|>")
ANSWER_CLOSERS = ("<|return|>",)

_NAME = r"(?P<name>[\w.-]{1,80})"
_KEY = r"([\w.-]{1,80})"
_GAP = r"\s{0,40}+"
_LINE = r"^[ \t]{0,3}+"
_JSON = rf"(?=\[?{_GAP}\{{{_GAP}(?:[\"']|\Z))"
_PYTHON = r"[\w.]{1,80}+\("
_PREFIX = r"(?:\w{1,20}:|｜DSML｜)?"
_CHANNEL = r"(?:<\|channel\|>\w{1,20})"

DIALECTS = {
    "Qwen, Hermes, Llama, Granite, Phi and Mistral JSON": CallDialect(rf"{one_of(*OPENERS)}{_GAP}{_JSON}", json_calls),
    "Phi functools": CallDialect(rf"{_LINE}functools{_JSON}", json_calls),
    "Llama function tag": CallDialect(rf"<function={_NAME}>{_GAP}(?=\{{)", json_arguments),
    "Qwen3-coder": CallDialect(
        rf"<function={_NAME}>", tags(rf"<parameter={_KEY}>\n?", r"\n?</parameter>", "</function>|</tool_call>")
    ),
    "invoke": CallDialect(
        rf'<{_PREFIX}invoke name="{_NAME}">',
        tags(rf'<{_PREFIX}parameter name="{_KEY}"[^<>]{{0,40}}>', rf"</{_PREFIX}parameter>", rf"</{_PREFIX}invoke>"),
    ),
    "GLM": CallDialect(
        rf"<tool_call>{_GAP}{_NAME}{_GAP}(?=<arg_key>|</tool_call>)",
        tags(rf"<arg_key>{_KEY}</arg_key>{_GAP}<arg_value>", "</arg_value>", "</tool_call>"),
    ),
    "Mistral": CallDialect(rf"\[TOOL_CALLS\]{_NAME}(?:\[CALL_ID\]\w{{1,40}})?(?:\[ARGS\]|(?=\{{))", json_arguments),
    "gpt-oss": CallDialect(
        rf"(?:{_CHANNEL}|<\|start\|>assistant) to={_NAME}{_CHANNEL}? ?(?:<\|constrain\|>)? ?\w{{0,20}}<\|message\|>",
        json_arguments,
    ),
    "DeepSeek V3": CallDialect(
        rf"<｜tool▁call▁begin｜>function<｜tool▁sep｜>{_NAME}{_GAP}(?:```json)?", json_arguments
    ),
    "DeepSeek V3.1": CallDialect(rf"<｜tool▁call▁begin｜>{_NAME}<｜tool▁sep｜>", json_arguments),
    "Kimi": CallDialect(
        rf"<\|tool_call_begin\|>{_GAP}{_NAME}(?::\d{{1,9}})?{_GAP}<\|tool_call_argument_begin\|>", json_arguments
    ),
    "Gemma": CallDialect(rf"(?:<\|tool_call>|<start_function_call>){_GAP}call:(?:\w{{1,80}}:)?{_NAME}", keywords),
    "Gemma without its tokens": CallDialect(rf"{_LINE}call:{_NAME}(?=[{{(])", keywords, marked=False),
    "Gemma tool_code": CallDialect(rf"{_LINE}```tool_code{_GAP}(?=\[?{_PYTHON})", python_calls),
    "pythonic": CallDialect(rf"{one_of(*OPENERS)}{_GAP}(?=\[?{_PYTHON})", python_calls),
    "pythonic list": CallDialect(rf"{_LINE}(?=\[{_PYTHON})", python_calls, marked=False),
    "JSON in an everyday tag": CallDialect(rf"<(?:tools|response)>{_GAP}{_JSON}", json_calls, marked=False),
    "bare JSON": CallDialect(rf"{_LINE}(?:```(?i:json)? ?)?{_JSON}", json_calls, marked=False),
    "an opening, and then the end": CallDialect(
        rf"{_LINE}{one_of(*OPENERS, '<function=', '<|tool_call>')}{_GAP}[\w.:|<\[-]{{0,120}}+{_GAP}\Z", json_calls
    ),
}
