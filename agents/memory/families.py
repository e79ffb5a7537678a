"""Things of which a person mostly uses one, so that naming another is a change of mind."""

TOOLS = {
    "editor": "vim neovim nvim emacs helix nano vscode zed sublime kakoune pycharm intellij",
    "shell": "bash zsh fish nushell powershell",
    "python package manager": "pip uv poetry pipenv conda pdm hatch",
    "javascript package manager": "npm yarn pnpm bun",
    "python test runner": "pytest unittest nose",
    "javascript test runner": "jest vitest mocha ava",
    "python formatter": "black ruff yapf",
    "type checker": "mypy pyright",
    "container": "docker podman",
    "database": "postgres postgresql mysql mariadb sqlite mongodb",
    "browser": "firefox chrome chromium safari",
}
OTHERS = {"indentation": "tabs spaces", "operating system": "linux macos windows"}
