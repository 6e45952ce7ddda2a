"""Tells a person of alerts, with the photo, by mail or a messenger, through Apprise."""

from datetime import datetime

from apprise import Apprise, AppriseAsset, NotifyFormat, NotifyType
from apprise.attachment.memory import AttachMemory
from apprise.logger import quiet_logs

from hullsight.core.errors import InputError
from hullsight.watch.events.event import AisStatus, Event
from hullsight.watch.site.rules import NotificationSettings
from hullsight.watch.site.secrets import from_environment
from hullsight.watch.store.store import Store

TIMEOUT_S = 60.0


def open_address(settings: NotificationSettings) -> Apprise:
    """Check the address. Nothing is sent, and Apprise's log, which may quote it, is kept quiet."""
    # By default, messages carry links to Apprise's icons on GitHub, which the reader's app loads.
    asset = AppriseAsset(
        app_id="Hullsight",
        app_desc="Hullsight",
        app_url="",
        image_url_mask="",
        image_url_logo="",
        async_mode=False,
        interpret_emojis=False,
    )
    services, variable = Apprise(asset=asset), settings.url_env
    with quiet_logs():
        is_known = services.add(from_environment(variable).strip())
    if not is_known:
        raise InputError(
            f"The environment variable {variable} does not hold an address that Apprise knows. "
            "Give one such as mailtos://USER:PASSWORD@HOST?to=ADDRESS or ntfys://HOST/TOPIC."
        )
    # Apprise does not say who was missed, so each new try would reach the others once more.
    if sum(map(len, services)) > 1:
        raise InputError(
            f"The address in {variable} has several recipients. Give each a [[notifications]] "
            "table and a variable of their own, or send to a mailing list."
        )
    return services


class Notification:
    def __init__(self, settings: NotificationSettings, store: Store) -> None:
        self.address, self.rules = f"notification {settings.url_env}", settings.rules
        self._services, self._store = open_address(settings), store

    def send(self, event: Event) -> None:
        service, attachment = self._services[0], None
        if service.attachment_support and (photo := self._store.photo(event.id)):
            attachment = AttachMemory(photo, "alert.jpg", "image/jpeg")
        title = f"{event.rule} ({event.camera})"
        body = alert_text(event, datetime.fromtimestamp(event.time_s, self._store.zone))
        with quiet_logs():
            # Declared as text, it is escaped for the services that take HTML or Markdown.
            is_sent = self._services.notify(
                body,
                title,
                NotifyType.WARNING,
                NotifyFormat.TEXT,
                attach=attachment,
                timeout=TIMEOUT_S,
            )
        if not is_sent:
            raise OSError(f"the {service.service_name} service is out of reach, or refuses")

    def close(self) -> None:
        pass


def alert_text(alert: Event, local_time: datetime) -> str:
    known = alert.identity
    facts = {
        "Time": f"{local_time:%Y-%m-%d %H:%M:%S %Z}",
        "Camera": alert.camera,
        "Type": alert.label,
        "Direction": alert.direction,
        "Name": known.name,
        "MMSI": known.mmsi and f"{known.mmsi:09}",
        "AIS": known.status is not AisStatus.MATCHED and known.status,
        "Speed": known.speed_kn and f"{known.speed_kn:.1f} ± {known.speed_error_kn:.1f} kn",
        "Length": known.length_m and f"{known.length_m:.0f} ± {known.length_error_m:.0f} m",
        "Position": known.latitude and f"{known.latitude:.5f}, {known.longitude:.5f}",
        "Alert": alert.id,
    }
    lines = [f"{name}: {value}" for name, value in facts.items() if value]
    return "\n".join([f"{alert.rule}: {alert.detail}.", "", *lines])
