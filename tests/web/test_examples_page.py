"""Naming a type in the browser, and forgetting it."""

import pytest
from playwright.sync_api import expect

from hullsight.watch.store.examples import find_examples
from tests.support.console import chromium, running_console
from tests.support.rig import LINE, needs
from tests.watch.test_examples import add, teach

pytestmark = [pytest.mark.slow, needs("chromium")]
expect.set_options(timeout=20_000)
NAME = "<b>pilot</b> boat"


def test_a_named_passage_becomes_an_example_that_names_others_until_it_is_forgotten(tmp_path):
    with running_console(tmp_path, LINE) as console, chromium() as browser:
        [passage], store, page = console.play(), console.service.store, browser.new_page()
        teach(store, NAME, times=1)
        page.goto(f"{console.url}#/passages")
        page.get_by_label("Time").first.select_option("All time")
        page.get_by_role("button", name="Open the passage of 10:00:0").click()
        page.get_by_role("dialog").get_by_label("Type").fill(NAME)
        page.get_by_role("button", name="Save type").click()
        expect(page.locator("#toast")).to_contain_text("Name 1 more")

        teach(store, NAME, times=3)
        alike = add(store, time_s=passage.time_s + 60)
        page.get_by_role("link", name="teach").click()
        row = page.locator("section.example-type")
        expect(row).to_contain_text(f"{NAME}5 examplesIn use")
        page.get_by_role("button", name="Rename earlier passages").click()
        expect(page.get_by_text("1 passage got another name.")).to_be_visible()
        told = console.client.get(f"/passages/{alike.id}").json()
        assert (told["label"], told["label_source"], told["model_label"]) == (
            NAME,
            "examples",
            "red",
        )

        row.get_by_role("button", name="Forget the example").first.click()
        expect(row).to_contain_text("4 examples")
        page.on("dialog", lambda question: question.accept())
        row.get_by_role("button", name="Forget all").click()
        expect(page.get_by_text("There are no examples yet.")).to_be_visible()
        assert not find_examples(store)
        assert console.client.delete(f"/examples/{passage.id}").status_code == 404
