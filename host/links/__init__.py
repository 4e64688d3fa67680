"""The computer's side of the radio links: their settings, their messages, and the view of many nodes."""
