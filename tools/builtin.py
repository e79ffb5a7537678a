from .code.read import read_file
from .code.search import glob, grep
from .code.write import edit_file, write_file
from .shell.bash import bash

BUILTIN_TOOLS = (read_file, write_file, edit_file, bash, grep, glob)
