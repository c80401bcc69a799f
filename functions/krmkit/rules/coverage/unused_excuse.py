from krmkit.rules import Cluster, Finding, Found, rule


@rule("coverage/unused-excuse", severity="warning")
def unused_excuse(cluster: Cluster) -> Found:
    """An excuse or an exclusion matches nothing.

    The fault may be mended, or the path may be wrong. Left in place, the excuse would hide the next such fault.
    Under `--entry` and `--cluster` only `--ignore` is judged, since the others may be for another cluster.
    """
    for excuse in cluster.repository.unused_excuses if cluster.repository else ():
        about = "" if excuse.at.file else "--ignore"
        yield Finding(about=about, problem=f"{excuse} matches nothing", advice="remove it, or correct it", at=excuse.at)
