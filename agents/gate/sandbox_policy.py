"""What the project's commands may see and touch, by the settings."""

from pathlib import Path

from ...tools.sandbox import Policy
from ..config import Config
from ..config.project import PROJECT_FILE
from ..providers.catalog import secrets_of
from ..workspace.folder import project_folder, team_repository


def sandbox_policy(config: Config) -> Policy:
    """Its environment lacks Aries's own credentials."""
    grants = config.settings.sandbox
    opened = tuple(map(config.locate, config.settings.allow_paths))
    secrets = secrets_of(config)
    settings = {folder / PROJECT_FILE for folder in (config.project, config.settings_folder)}
    variables = {**config.environment, **config.command_variables}
    return Policy(
        project=config.project,
        user_folder=config.user_folder,
        environment={name: value for name, value in variables.items() if name not in secrets},
        enabled=grants.enabled,
        writable=(config.project, *opened) if config.has_project else (),
        readable=(*opened, *filter(None, [config.origin])),
        guarded=(*settings, *[team_repository(config.project.parent)] * bool(config.origin)),
        hidden=(config.home.config_folder, config.home.data_folder),
        ports=grants.ports,
        sockets=tuple(map(config.locate, grants.sockets)),
        secrets=tuple(config.granted_secrets),
        go_cache=project_folder(config.main) / "go-build" if _has_go(config.project) else None,
    )


def _has_go(project: Path) -> bool:
    return any((each / "go.mod").exists() for each in (project, *project.parents)) or any(project.glob("*/go.mod"))
