"""Decides what is worth interrupting the user for, and sees that it arrives once."""

from total_recall.ambient.alerts.stage import waiting_alerts

__all__ = ["waiting_alerts"]
