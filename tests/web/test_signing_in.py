import socket

from playwright.sync_api import expect

from catalog import Catalog
from catalog.api.server import create_app
from tests.graphs import tables
from tests.servers import serving
from tests.services.oidc import oidc_provider


def test_a_shared_link_leads_through_the_provider_and_back_until_sign_out(browser, tmp_path):
    with oidc_provider() as provider, socket.create_server(("127.0.0.1", 0)) as listener:
        # Another site than the provider's, as it is in use, so that SameSite has its effect.
        url = f"http://localhost:{listener.getsockname()[1]}"
        provider.add("ada@example.com", ["governance"])
        config = provider.configure(tmp_path / "lineage.yaml", url)
        with (
            Catalog(tmp_path / "home", config=config) as catalog,
            serving(create_app(catalog), listener),
            browser.new_context() as context,
        ):
            catalog.sync_claims(tables("orders>revenue"))
            # The provider's own page would fetch a style sheet from the internet.
            context.route(lambda it: not it.startswith((url, provider.url)), lambda it: it.abort())
            page = context.new_page()
            page.goto(f"{url}/#/impact?ref=orders")
            page.get_by_role("dialog").get_by_role("button", name="Sign in").click()
            page.locator("input[name=sub]").fill("ada@example.com")
            page.keyboard.press("Enter")

            expect(page.get_by_role("main")).to_contain_text("revenue")
            expect(page.locator(".session")).to_contain_text("ada@example.com")
            assert page.url == f"{url}/#/impact?ref=orders"
            assert page.evaluate("document.cookie") == ""

            page.get_by_role("button", name="Sign out").click()
            expect(page.get_by_role("dialog", name="Sign in")).to_be_visible()
            assert context.cookies(url) == []
