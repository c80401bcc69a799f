"""Models of the addon managers. `site.py` says where their rules come from."""

from tests.plan_addons.model.argo import Argo
from tests.plan_addons.model.cluster_api import ClusterApi
from tests.plan_addons.model.flux import Flux

MANAGERS = {"flux": Flux, "argo": Argo, "crs": ClusterApi, "caaph": ClusterApi}
