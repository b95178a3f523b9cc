"""Settings, read from DERLEM_* environment variables."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from derlem_core.errors import DerlemError
from derlem_core.home import DEFAULT_HOME

if TYPE_CHECKING:
    from db.connection import Connection, Database


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="DERLEM_", env_ignore_empty=True)

    home: Path = Field(default=DEFAULT_HOME, validate_default=True)
    database_url: SecretStr | None = None
    browser: Path | None = None
    token: SecretStr | None = None
    allowed_hosts: str = ""
    webhook_url: SecretStr | None = None
    stall_seconds: float = Field(default=30, ge=1, le=86_400)

    def __init__(self, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            first_error = error.errors()[0]
            raise DerlemError(f"DERLEM_{str(first_error['loc'][0]).upper()}: {first_error['msg']}") from None

    @field_validator("home")
    @classmethod
    def _resolve_home(cls, home: Path) -> Path:
        return home.expanduser().resolve()

    @property
    def exports(self) -> Path:
        return self.home / "exports"

    @property
    def runs(self) -> Path:
        return self.home / "runs"

    @property
    def cache(self) -> Path:
        """Results that can be recomputed from an export. The directory may be deleted at any time."""
        return self.home / "cache"

    @property
    def judge_cache(self) -> Path:
        """Training deletes the oldest files in it, so it holds nothing but judges."""
        return self.cache / "judges"

    @property
    def sites(self) -> Path:
        return self.home / "sites"

    @property
    def logs(self) -> Path:
        return self.home / "logs"

    @property
    def token_file(self) -> Path:
        return self.home / "token"

    def database(self) -> AbstractContextManager["Database"]:
        """The migrated database. The embedded server keeps running while the context is open."""
        from db.connection import open_database

        return open_database(self.home, self.database_url.get_secret_value() if self.database_url else None)

    @contextmanager
    def connect(self) -> Iterator["Connection"]:
        with self.database() as database, database.connect() as conn:
            yield conn

    def has_store(self) -> bool:
        return bool(self.database_url) or (self.home / "postgres").exists()
