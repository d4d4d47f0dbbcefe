"""A route for whatever a button on the identity pages does."""

from ninja import Router

from adminui.identity.api import agents, organization
from adminui.identity.exports import api as exports

router = Router()
router.add_router("", agents.router)
router.add_router("", organization.router)
router.add_router("", exports.router)
