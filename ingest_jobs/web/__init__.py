"""Tables from web services: WFS, REST and Google Sheets."""
