from krmkit.rules import Cluster, Found, rule
from krmkit.schemas.objects import found_by


@rule("schema/invalid-value", severity="error")
def invalid_value(cluster: Cluster) -> Found:
    """A value is not one that its field allows, such as the quantity `512mi` or the schedule `0 /4 * * *`.

    The API server refuses the object. This covers quantities, cron schedules, base64, ports, and a schema's patterns,
    limits and lists of values. For Kubernetes' own kinds, a value that is unlike any on the list may be newer than
    krmkit's schemas, and is a warning.
    """
    return found_by(cluster, "invalid-value")
