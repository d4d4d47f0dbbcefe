"""Activities on users, their tags and the root quorum."""

from adminui.demo.standins.turnkey import credentials
from adminui.demo.standins.turnkey.handler import Handler
from adminui.demo.standins.turnkey.state import Directory, check_name, check_room, new_id
from adminui.demo.standins.turnkey.wire import ApiError, Json, dated, timestamp

_CONTACT = {"userEmail?": str, "userPhoneNumber?": str}
_USER = {
    "userName": str,
    **_CONTACT,
    "apiKeys": [credentials.API_KEY],
    "authenticators": [credentials.AUTHENTICATOR],
    "oauthProviders": [credentials.OAUTH_PROVIDER],
    "userTags": [str],
}


def create_users(directory: Directory, parameters: Json, now: float) -> Json:
    return {"userIds": [_add_user(directory, wanted, now) for wanted in parameters["users"]]}


def _add_user(directory: Directory, wanted: Json, now: float) -> str:
    check_room(directory.users, "users")
    user_id = new_id()
    user = dated(now, userId=user_id, userName="", apiKeys=[], authenticators=[], oauthProviders=[], mfaPolicies=[])
    directory.users[user_id] = user
    own = {**wanted, "userId": user_id, "userTagIds": wanted["userTags"]}
    for step in (credentials.create_api_keys, credentials.create_authenticators, credentials.create_oauth_providers):
        step(directory, own, now)
    credentials.require_credential(user)
    user["userTags"] = []
    _update_user(directory, own, now)
    return user_id


def _update_user(directory: Directory, parameters: Json, now: float) -> Json:
    user = directory.user(parameters["userId"])
    if "userName" in parameters:
        others = (each["userName"] for each in directory.users.values() if each is not user)
        user["userName"] = check_name(parameters["userName"], "user name", others)
    if parameters.get("userTagIds"):
        user["userTags"] = [directory.tag(tag_id)["tagId"] for tag_id in dict.fromkeys(parameters["userTagIds"])]
    user.update({name: parameters[name] for name in ("userEmail", "userPhoneNumber") if name in parameters})
    user["updatedAt"] = timestamp(now)
    return {"userId": user["userId"]}


def _delete_users(directory: Directory, parameters: Json, now: float) -> Json:
    for user_id in parameters["userIds"]:
        if user_id in directory.quorum["userIds"]:
            raise ApiError(400, f"cannot delete a member of the root quorum: {user_id}")
        del directory.users[directory.user(user_id)["userId"]]
    return {"userIds": parameters["userIds"]}


def _create_tag(directory: Directory, parameters: Json, now: float) -> Json:
    check_room(directory.tags, "tags")
    tag_id = new_id()
    directory.tags[tag_id] = dated(now, tagId=tag_id, tagName="", tagType="TAG_TYPE_USER")
    members = {"addUserIds": parameters["userIds"], "removeUserIds": []}
    _update_tag(directory, {"userTagId": tag_id, "newUserTagName": parameters["userTagName"], **members}, now)
    return {"userTagId": tag_id, "userIds": parameters["userIds"]}


def _update_tag(directory: Directory, parameters: Json, now: float) -> Json:
    tag_id = parameters["userTagId"]
    tag = directory.tag(tag_id)
    if "newUserTagName" in parameters:
        others = (each["tagName"] for each in directory.tags.values() if each is not tag)
        tag["tagName"] = check_name(parameters["newUserTagName"], "tag label", others)
    for user in map(directory.user, parameters["addUserIds"]):
        user["userTags"] = list(dict.fromkeys([*user["userTags"], tag_id]))
    for user in map(directory.user, parameters["removeUserIds"]):
        user["userTags"] = [each for each in user["userTags"] if each != tag_id]
    tag["updatedAt"] = timestamp(now)
    return {"userTagId": tag_id}


def _delete_tags(directory: Directory, parameters: Json, now: float) -> Json:
    for tag_id in parameters["userTagIds"]:
        del directory.tags[directory.tag(tag_id)["tagId"]]
    members = [user for user in directory.users.values() if set(user["userTags"]) - set(directory.tags)]
    for user in members:
        user["userTags"] = [tag_id for tag_id in user["userTags"] if tag_id in directory.tags]
    return {"userTagIds": parameters["userTagIds"], "userIds": [user["userId"] for user in members]}


def _update_root_quorum(directory: Directory, parameters: Json, now: float) -> Json:
    members = [directory.user(user_id)["userId"] for user_id in dict.fromkeys(parameters["userIds"])]
    if not 1 <= parameters["threshold"] <= len(members):
        raise ApiError(400, "invalid root quorum threshold")
    directory.quorum = {"threshold": parameters["threshold"], "userIds": members}
    return {}


HANDLERS = [
    Handler("CREATE_USERS_V3", "USER", {"users": [_USER]}, create_users),
    Handler("CREATE_USERS_V4", "USER", {"users": [_USER]}, create_users),
    Handler("UPDATE_USER", "USER", {"userId": str, "userName?": str, **_CONTACT, "userTagIds?": [str]}, _update_user),
    Handler("DELETE_USERS", "USER", {"userIds": [str]}, _delete_users, lambda given: {"user_ids": given["userIds"]}),
    Handler("CREATE_USER_TAG", "USER", {"userTagName": str, "userIds": [str]}, _create_tag),
    Handler(
        "UPDATE_USER_TAG",
        "USER",
        {"userTagId": str, "newUserTagName?": str, "addUserIds": [str], "removeUserIds": [str]},
        _update_tag,
    ),
    Handler("DELETE_USER_TAGS", "USER", {"userTagIds": [str]}, _delete_tags),
    Handler("UPDATE_ROOT_QUORUM", "ORGANIZATION", {"threshold": int, "userIds": [str]}, _update_root_quorum),
]
