"""The analytics application's database: insights, analyses, data sources, pages and people."""

from catalog.sources.app.reader import app_location, read_app

__all__ = ["app_location", "read_app"]
