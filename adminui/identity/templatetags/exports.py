from django import template

from adminui.identity.exports import access

register = template.Library()
register.simple_tag(access.matrix)
