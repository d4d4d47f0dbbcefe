"""Reasons about people and their tokens."""

from adminui.reasons import Reason

NAME_TAKEN = Reason("person_name_taken", "Someone already has this username.", "Choose another.", "admin")
LAST_ADMIN = Reason("last_admin", "This would leave nobody with the admin role.", "Make another admin first.", "admin")
UNKNOWN = Reason("person_unknown", "Nobody has this username.", "Look it up on the People page.", "admin", 404)
