"""Writes all that a site needs into one ZIP file, and makes the site again from it."""

import json
import logging
import os
import re
import shutil
import time
import tomllib
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory
from zipfile import BadZipFile, ZipFile, ZipInfo

from hullsight import __version__
from hullsight.core.errors import InputError, require_known_format
from hullsight.core.files import refuse_existing, replacing, require_folder
from hullsight.inference.model_files import find_model, model_path, shipped_name
from hullsight.media.sources import absolute_path
from hullsight.watch.clips.shelf import clip_files, clips_folder
from hullsight.watch.events.periods import iso_time
from hullsight.watch.retraining.record import (
    MODEL_FILES,
    models_folder,
    read_trainings,
    trained_files,
)
from hullsight.watch.site.load import parse_site, read_site_text
from hullsight.watch.site.portable import LEFT_OUT, with_paths, without_passwords
from hullsight.watch.site.settings import Site
from hullsight.watch.store.database import Database, StoreError, sole_service

log = logging.getLogger(__name__)

FORMAT_VERSION = 1
MANIFEST, SITE_FILE = "backup.json", "site.toml"
_FOLDERS = {"store": "", "model": "models", "ca_file": "certificates"}
"""The keys whose files are backed up, and where those go that lay outside the site's folder."""
_PRIVATE_KEY = re.compile(rb"-----BEGIN ([A-Z ]*PRIVATE KEY)-----.*?-----END \1-----\s*", re.DOTALL)
_ZIP_FAULTS = (
    BadZipFile, EOFError, KeyError, OSError, RuntimeError, TypeError, ValueError, zlib.error
)  # fmt: skip


def back_up(site_path: Path, file: Path, overwrite: bool = False) -> list[str]:
    """Write `file`, and return the names in it. The site's service may be running."""
    text = typed = read_site_text(site_path)
    variables: list[str] = []
    with suppress(tomllib.TOMLDecodeError):  # The next line words that fault.
        text, variables = without_passwords(typed)
    site, folder = parse_site(text, site_path), absolute_path(site_path).parent
    text, places = _gathered(text, site, folder)
    store = places[absolute_path(site.store)]
    used = map(absolute_path, filter(None, [site.model, *(it.model for it in site.cameras)]))
    models = {places[path]: path for path in used if path in places}
    files = dict(each for name, path in models.items() for each in _model_files(name, path))
    trained = models_folder(site_path, site.store)
    files |= {"/".join(path.parts[-3:]): path for path in trained_files(trained)}
    files = dict(_earlier_models(trained, folder)) | files
    certificates = {name: path for path, name in places.items() if name not in (store, *models)}
    inputs = [site_path, *_with_journals(site.store), *files.values(), *certificates.values()]
    if file.resolve() in map(Path.resolve, inputs):
        raise InputError(f"{file} is a part of the site. Give another name for the backup.")
    refuse_existing(file, overwrite=overwrite)

    names = [SITE_FILE, store, *files, *certificates]
    manifest = {
        "format_version": FORMAT_VERSION,
        "hullsight": __version__,
        "time": iso_time(time.time()),
    }
    with (
        closing(Database(site.store)) as database,
        replacing(file) as scratch,
        # Beside the backup, as the system's temporary folder may be small, or in memory.
        TemporaryDirectory(dir=file.parent, prefix=".") as room,
        ZipFile(scratch, "w", strict_timestamps=False) as archive,
    ):
        archive.writestr(SITE_FILE, text)
        for name, path in certificates.items():
            archive.writestr(name, _PRIVATE_KEY.sub(b"", path.read_bytes()))
        database.copy_to(copy := Path(room, "copy.db"))
        for name, path in {**files, store: copy}.items():
            archive.write(path, name)
        for path in clip_files(site.store):
            name = (clips_folder(Path(store)) / path.parent.name / path.name).as_posix()
            with suppress(FileNotFoundError):  # The service has just deleted it, at its limits.
                archive.write(path, name)
                names.append(name)
        archive.writestr(MANIFEST, json.dumps(manifest | {"files": names}, indent=2))
    if variables:
        log.warning(
            "%s has secrets in its addresses. In the backup they are the variables %s.",
            *(site_path, ", ".join(variables)),
        )
    if dropped := text.count(LEFT_OUT) - typed.count(LEFT_OUT):
        log.warning("%d comment(s) that may hold a password were left out.", dropped)
    return names


def _gathered(text: str, site: Site, folder: Path) -> tuple[str, dict[Path, str]]:
    """The text with paths that stay in its folder, and the name there of each of its files."""
    tables = tomllib.loads(text)
    entries = [entry for key in ("cameras", "mqtt", "webhooks") for entry in tables.get(key, ())]
    named = [("store", tables.get("store", site.store.name)), ("model", tables.get("model"))]
    named += [(key, entry.get(key)) for entry in entries for key in ("model", "ca_file")]
    places: dict[Path, str] = {}
    moved: dict[tuple[str, str], str] = {}
    for key, value in named:
        if value is None:
            continue
        if key == "model" and (name := shipped_name(model_path(value, folder))):
            moved[key, value] = name  # It comes with Hullsight, wherever that is installed.
            continue
        path = absolute_path(folder / Path(value).expanduser())
        if key == "ca_file" and not path.is_file():
            raise InputError(f"There is no certificate at {path}. Correct the site's ca_file.")
        is_inside = folder in path.parents
        wanted = path.relative_to(folder) if is_inside else Path(_FOLDERS[key], path.name)
        while wanted.as_posix() in (MANIFEST, SITE_FILE, *places.values()):
            wanted = wanted.with_name(f"other-{wanted.name}")
        places.setdefault(path, wanted.as_posix())
        if Path(value) != Path(places[path]):
            moved[key, value] = places[path]
    return with_paths(text, moved), places


def _model_files(name: str, path: Path) -> Iterator[tuple[str, Path]]:
    """With the weights that training starts from. Of a run folder, only the finished model."""
    if find_model(path) == path:
        yield name, path
        if (weights := path.with_suffix(".safetensors")).is_file():
            yield Path(name).with_suffix(weights.suffix).as_posix(), weights
    else:
        yield from ((f"{name}/{it}", path / it) for it in MODEL_FILES if (path / it).is_file())


def _earlier_models(trained: Path, folder: Path) -> Iterator[tuple[str, Path]]:
    """Those in the site's folder that trainings started from, or that cameras would go back to."""
    for training in read_trainings(trained):
        for typed in training.earlier_models:
            path = absolute_path(model_path(typed, folder))
            if folder in path.parents and not shipped_name(path):
                with suppress(InputError):  # What is no model any more must not stop a backup.
                    yield from _model_files(path.relative_to(folder).as_posix(), path)


def _with_journals(store: Path) -> list[Path]:
    return [Path(f"{store}{ending}") for ending in ("", "-wal", "-shm", "-journal")]


def restore(file: Path, folder: Path, overwrite: bool = False) -> list[str]:
    """Make the site in `folder`, and return the environment variables that it needs.

    Nothing is replaced until all of the backup has been checked and written.
    """
    require_folder(folder)
    with _checked_archive(file) as (archive, names), ExitStack() as stack:
        text = archive.read(SITE_FILE).decode()
        site = parse_site(text, folder / SITE_FILE)
        targets = {folder.absolute() / name: archive.getinfo(name) for name in names}
        if site.store not in targets:
            raise InputError(f"{file} lacks its site's store. Restore another backup.")
        for target in targets:
            if folder.resolve() not in target.resolve().parents:
                raise InputError(f"A link leads {target} out of {folder}. Give another folder.")
            if target.resolve() == file.resolve():
                raise InputError(f"{file} would be replaced by its own contents. Rename it.")
        journals = _with_journals(site.store)[1:]
        refuse_existing(*targets, *journals, overwrite=overwrite)
        stack.enter_context(sole_service(site.store))
        for target, member in targets.items():
            _extract(archive, member, scratch := stack.enter_context(replacing(target)))
            if target == site.store:
                _check_store(scratch, file)
        for journal in journals:  # SQLite would replay the old store's log over the new one.
            journal.unlink(missing_ok=True)
    if any(not camera.is_live for camera in site.cameras):
        log.info("A backup holds no recordings. To watch them again, put them where they were.")
    variables = [site.console.token_env, site.console.read_token_env]
    variables += [webhook.secret_env for webhook in site.webhooks]
    variables += [notification.url_env for notification in site.notifications]
    variables += re.findall(r"\$\{(\w+)\}", str(tomllib.loads(text)))
    return sorted({name for name in variables if name})


@contextmanager
def _checked_archive(file: Path) -> Iterator[tuple[ZipFile, list[str]]]:
    """Open a backup whose checksums hold, and give the names of its files."""
    if not file.is_file():
        raise InputError(f"There is no backup at {file}. Name a file from `hullsight backup`.")
    with file.open("rb") as opened:
        try:
            archive = ZipFile(opened)
            manifest = json.loads(archive.read(MANIFEST))
            require_known_format(file, manifest["format_version"], FORMAT_VERSION)
            for name in archive.namelist():
                # Windows' rules know both kinds of slash, and drives.
                if (path := PureWindowsPath(name)).anchor or ".." in path.parts:
                    raise InputError(
                        f"{file} holds {name!r}, which leads out of the folder. "
                        "Restore another backup."
                    )
            names = manifest["files"]
            is_whole = sorted(archive.namelist()) == sorted({MANIFEST, SITE_FILE, *names})
            if not is_whole or archive.testzip():
                raise BadZipFile
        except InputError:
            raise
        except _ZIP_FAULTS:
            raise InputError(
                f"{file} is damaged, or is not from `hullsight backup`. Restore another backup."
            ) from None
        yield archive, names


def _extract(archive: ZipFile, member: ZipInfo, path: Path) -> None:
    with archive.open(member) as source, path.open("wb") as target:
        shutil.copyfileobj(source, target)
    written_s = time.mktime((*member.date_time, 0, 0, -1))  # A clip's age runs from it.
    os.utime(path, (written_s, written_s))


def _check_store(path: Path, file: Path) -> None:
    try:
        Database(path).close()
    except StoreError as error:
        raise InputError(str(error).replace(str(path), f"The store in {file}")) from None
