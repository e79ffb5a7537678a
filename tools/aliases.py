"""What models call tools and arguments instead of their names. Case and punctuation do not count."""

import re

# Control tokens and namespaces that leak into a tool's name.
NAME_NOISE = re.compile(
    r"<\|(?:start|channel|constrain)\|> ?\w*|<\|\w+\|>|\[(?:TOOL_CALLS|ARGS)\]|\bto="
    r"|\b(?:functions?|tools?|default_api|repo_browser)[.:]|:\d+$|\(\)$"
)

# An alias must say as plainly as the real name what the tool does: `run`, `file` and `create_file` do not.
TOOLS = {
    "read_file": ("read", "cat", "open_file", "view_file", "read_text_file", "file_read"),
    "write_file": ("write", "write_to_file", "file_write"),
    "edit_file": ("edit", "str_replace", "replace_in_file", "search_replace", "search_and_replace", "file_edit"),
    "bash": ("shell", "sh", "run_command", "run_shell_command", "execute_command", "execute_bash", "container.exec"),
    "grep": ("rg", "ripgrep", "grep_search", "search_file_content", "search_code"),
    "glob": ("find_files", "file_search"),
    "find_tools": ("search_tools", "tool_search"),
    "use_tool": ("call_tool",),
}
# Names of a narrower job, with the tool that does it and the arguments that go without saying.
SHORTHANDS = {name: ("glob", {"pattern": "*"}) for name in ("ls", "list_dir", "list_directory", "list_files")}
# A misspelling is a guess, so it only ever leads to a tool that changes nothing.
GUESSABLE = ("read_file", "grep", "glob", "find_tools")

ARGUMENTS = {
    "path": ("file", "file_path", "file_name", "target_file", "absolute_path", "dir", "directory", "dir_path"),
    "content": ("contents", "text", "file_text", "file_content", "code"),
    "search": ("old", "old_string", "old_str", "old_text", "old_content", "find", "search_text"),
    "replace": ("new", "new_string", "new_str", "new_text", "new_content", "replacement", "replace_text"),
    "all": ("replace_all",),
    "command": ("cmd", "shell_command", "script"),
    "background": ("run_in_background", "is_background"),
    "pattern": ("query", "regex", "glob_pattern", "search_pattern"),
    "offset": ("start_line", "line_start"),
    "limit": ("max_lines", "num_lines"),
    "query": ("q", "keyword", "keywords", "search_query"),
    "name": ("tool", "tool_name"),
    "arguments": ("args", "parameters", "params", "input"),
}
# Remarks that other agents' tools take, and that change nothing about the call.
REMARKS = {"bash": ("description", "explanation")}
