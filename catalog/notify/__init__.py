"""Notifications: from events to incidents, to messages, to their destinations."""
