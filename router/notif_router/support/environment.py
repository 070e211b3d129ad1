"""The command's settings: the process's environment over `./.env` over `.env` in ROUTER_HOME."""

import io
import os
from collections.abc import Mapping
from pathlib import Path

from dotenv import dotenv_values

from notif_router import settings
from notif_router.support.phrases import Phrase
from notif_router.support.text import decode_file


class Environment:
    """Reads the .env files again on request, so that a new webhook or token needs no restart."""

    def __init__(self) -> None:
        self.inherited = dict(os.environ)
        self._parsed: dict[Path, tuple[bytes, dict[str, str]]] = {}
        self._files = [Path(".env").absolute()]
        # The first file may be the one that says where the second is.
        self._export(self._from_files())
        self._files.append(Path(settings.home(), ".env"))
        self._at_start = self._from_files()
        self._export(self._at_start)

    def current(self) -> Mapping[str, str]:
        now = self._from_files()
        # honcho and systemd copy .env into the environment at start; an edit made since must beat that copy.
        inherited = {
            name: value
            for name, value in self.inherited.items()
            if value.strip() and now.get(name) == self._at_start.get(name)
        }
        return now | inherited

    @staticmethod
    def _export(values: Mapping[str, str]) -> None:
        for name, value in values.items():
            if name.startswith("ROUTER_") and not settings.setting(name):
                try:
                    os.environ[name] = value
                except UnicodeEncodeError:
                    # The locale is ASCII. Paths and passwords still work as their bytes.
                    os.environb[name.encode()] = value.encode()

    def _from_files(self) -> dict[str, str]:
        values: dict[str, str] = {}
        for path in reversed(self._files):
            values |= self.from_file(path)
        return values

    def from_file(self, path: Path) -> dict[str, str]:
        try:
            raw = path.read_bytes()
        except (FileNotFoundError, IsADirectoryError, NotADirectoryError):
            return {}
        except OSError as error:
            if path in self._parsed:
                return self._parsed[path][1]
            raise settings.SettingError(
                Phrase("{path} cannot be read: {cause}", path=path, cause=error.strerror)
            ) from None
        if path not in self._parsed or self._parsed[path][0] != raw:
            self._parsed[path] = raw, parse_dot_env(decode_file(raw))
        return self._parsed[path][1]


def parse_dot_env(text: str) -> dict[str, str]:
    return {name: value.strip() for name, value in dotenv_values(stream=io.StringIO(text)).items() if value}
