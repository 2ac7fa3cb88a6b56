"""Each module here adds its commands to `catalog.cli.app`, which imports them all.

Heavy imports go inside the commands, so that no command pays for another's libraries.
"""
