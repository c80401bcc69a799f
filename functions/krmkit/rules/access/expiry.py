from krmkit.rules import Cluster, Found, rule
from krmkit.trust.check_spec import Spec
from krmkit.trust.control_planes import control_planes
from krmkit.trust.roles import Role


@rule("access/expiry", severity="warning")
def expiry(cluster: Cluster) -> Found:
    """A certificate is not valid on the day that `spec.validOn` gives.

    Renew it. The clock is never read, so without that setting nothing is checked.
    """
    found, day = cluster.once(control_planes), cluster.settings.spec_of(Spec).day()
    for use in (use for plane in found.planes for use in plane.used_as(*Role)):
        for cert in use.content.certs:
            if day and cert.x509 is not None:
                first, last = cert.x509.not_valid_before_utc.date(), cert.x509.not_valid_after_utc.date()
                if not first <= day < last:
                    problem = f"{cert} is valid from {first} until {last}, so not throughout {day}"
                    yield found.about(use, problem, "renew it")
