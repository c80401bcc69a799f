"""Reports what would lock someone out, or leave the split undone."""

from krm_sdk import Results
from krmkit.steps.engine.step import Step
from krmkit.trust.certificates import File
from krmkit.trust.roles import API_SERVER, CLIENT_BUNDLES, CONTROLLER_MANAGER, Role

from .pki import Pki
from .plan import FIELDS, Plan
from .spec import Spec


def report_hazards(results: Results, pki: Pki, plan: Plan, spec: Spec, step: Step) -> None:
    _report_unreadable_files(results, pki)
    _report_what_stays_with_root(results, pki, plan, spec)
    _warn_of_missing_servers(results, pki, plan, step)
    _report_changing_ca_files(results, pki, plan)
    _report_old_secrets(results, pki, plan, spec)
    _report_name_clashes(results, pki, plan)
    _report_earlier_moves(results, pki, plan, spec, step)


def _report_unreadable_files(results: Results, pki: Pki) -> None:
    """Report files that cannot be read: any may be a client or a bundle of the root."""
    roots = pki.store.read(pki.root).heads
    # A root that is made elsewhere is known by its Secret alone.
    is_absent = not pki.store.holders(pki.root)
    for root in roots:
        if root.problem and not is_absent:
            results.error(f"{root.file} {root.problem}; {root.advice}", root.at or pki.issuer)
    unseen = {cert.name for cert in pki.under_root if cert.is_ca and cert.is_planned and not cert.twins}
    nearby = [use for use in pki.kubeconfigs.values() if use.file.namespace == pki.plane.namespace]
    distinct = {use.file: use for use in nearby}.values()
    for use in (*pki.plane.used_as(Role.CLIENT, Role.CSR_SIGNER, *CLIENT_BUNDLES), *distinct):
        for cert in use.content.certs:
            if cert.problem and cert.file[:3] != pki.root[:3]:
                message = f"{cert.file} {cert.problem}; {cert.advice}"
                if use.meaning.required:
                    results.error(message, use.at)
                else:
                    results.warning(f"this may be a client of the root, but {message}", use.at)
            elif cert.x509 is not None and not cert.twins and cert not in pki.under_root:
                line = pki.pool.ancestors([cert])
                if roots[0].problem or any(
                    ancestor.issuer_name in unseen for ancestor in line if ancestor.x509 is not None
                ):
                    fix = f"add {pki.root} to the list, as local config"
                    results.error(f"cannot tell whether {cert} comes from the root, which is not PEM; {fix}", use.at)


def _report_what_stays_with_root(results: Results, pki: Pki, plan: Plan, spec: Spec) -> None:
    report = results.error if spec.phase == "split" else results.warning
    plans = [pki.store.plans[item] for item in plan.moves]
    moved = {form for cert in plans for form in (cert, *cert.twins)}
    # One certificate can log in to several servers.
    logins = [(cert, use) for use in pki.plane.used_as(Role.CLIENT) for cert in use.content.heads]
    clients = pki.kubeconfigs | dict(logins)
    serving = {cert for use in pki.plane.used_as(Role.API_SERVING, Role.SERVING) for cert in use.content.heads}
    for cert in pki.under_root:
        if cert in moved or cert.problem or not cert.allows("client auth") or (cert.twins and not cert.is_planned):
            continue
        fix = "list it under a signer" if cert.is_planned else "replace it with a Certificate, listed under a signer"
        if cert in clients:
            report(f"the client {cert} stays with the root, which the split stops trusting; {fix}", cert.at)
        elif not cert.is_ca and cert not in serving and not (cert.usages and "server auth" in cert.usages):
            results.warning(f"{cert} allows client use and stays with the root; if it logs in, {fix}", cert.at)
    for use in pki.plane.used_as(*CLIENT_BUNDLES):
        if use.role not in plan.roles and pki.is_rooted(use):
            fix = f"give its clients a signer, and name that signer's bundle in spec.roles.{FIELDS[use.role]}"
            report(f"{use.role.value} still trusts the root; {fix}", use.at)
    rewired = {use.role for use in plan.bundle_uses}
    places = {(cert, use.file): use for cert, use in (*pki.kubeconfigs.items(), *logins)}
    for (cert, file), use in places.items():
        # cert-manager reissues a certificate in its own Secret, and nowhere else.
        homes = [twin.file for twin in cert.twins if twin.is_planned]
        if homes and file not in homes and cert in pki.under_root:
            report(f"{file} holds a copy of {cert}, which cert-manager will not reissue; mount {homes[0]}", use.at)
    for cert, use in logins:
        role = use.meaning.logs_in_to
        is_rewired_peer = role is Role.ETCD_PEER_TRUST and role in rewired
        if is_rewired_peer and cert in pki.under_root and not cert.allows("client auth"):
            report(
                f"etcd's peers verify {cert} by a bundle that stops trusting the root; "
                "add client auth to its usages, and list it under their signer",
                cert.at,
            )
        if cert not in moved or not cert.is_planned:
            continue
        if role in plan.roles and role not in rewired:
            results.error(
                f"{role.value} does not trust the root today, so is left alone, and would refuse {cert} "
                "after its move; correct the bundle first",
                use.at,
            )
        elif role not in rewired and spec.phase != "split":
            results.warning(
                f"{cert} logs in to a server that is not in the list, such as a kubelet; "
                "make that trust the new signer before the phase reissue",
                use.at,
            )
    if plan.signer_uses and Role.CLIENT_TRUST not in rewired:
        report(
            "the root signs clients' CSRs, and no client bundle is rebuilt to hold a new signer; "
            "add the API server to the list, and set spec.roles.client",
            plan.signer_uses[0].at,
        )


def _warn_of_missing_servers(results: Results, pki: Pki, plan: Plan, step: Step) -> None:
    """Warn of servers that the list lacks, which the user must move to the new bundles by hand."""
    at = step.at("signers")
    if not pki.plane.runs(API_SERVER):
        what = API_SERVER if pki.plane.processes else "control plane"
        bundles = ", ".join(plan.kept)
        results.warning(f"no {what} is in the list; point its flags at the ConfigMaps {bundles} yourself", at)
    if not pki.plane.runs(CONTROLLER_MANAGER):
        results.warning(
            f"no {CONTROLLER_MANAGER} is in the list; if it signs CSRs with the root, the phase split locks out "
            "every kubelet, so add it, or first give it a signer of the client bundle yourself",
            at,
        )
    used = {plan.roles[use.role] for use in plan.bundle_uses}
    known = {cert for use in pki.plane.used_as(Role.CLIENT) for cert in use.content.heads}
    for item, signer in plan.moves.items() if pki.plane.runs(API_SERVER) else ():
        if used.isdisjoint(signer.bundles) and pki.store.plans[item] not in known:
            results.warning(
                f"this moves to the signer {signer.name}, which no server in the list will trust; "
                "if it logs in to one, add that server's bundle to the signer's",
                item,
            )


def _report_changing_ca_files(results: Results, pki: Pki, plan: Plan) -> None:
    """Refuse to verify a server by a moving Secret's `ca.crt`, which cert-manager rewrites with the certificate."""
    changing = plan.changing(pki)
    rewired = {(use.role, use.file) for use in plan.bundle_uses}
    for use in pki.plane.used_as(Role.PODS, Role.SERVER_TRUST, *CLIENT_BUNDLES):
        if use.file in changing and (use.role, use.file) not in rewired:
            results.error(
                f"{use.role.value} is read from {use.file}, which will hold the new signer in place of the root; "
                "mount ca.crt from a serving certificate's Secret instead",
                use.at,
            )
    for use in pki.plane.used_as(Role.PODS, Role.SERVER_TRUST):
        if use.file.kind == "ConfigMap" and use.file.name in plan.kept:
            results.error(
                f"{use.role.value} is read from {use.file}, which is to be a client bundle; rename that", use.at
            )
    for bundle in pki.store.of_kind("Bundle"):
        for source in bundle.each("spec", "sources"):
            name, key = (source.get_str("secret", field, default="") for field in ("name", "key"))
            if File("Secret", pki.root.namespace, name, key) in changing:
                results.error(f"this will hold the new signer in place of the root; use {pki.root}", source)


def _report_name_clashes(results: Results, pki: Pki, plan: Plan) -> None:
    for name in plan.kept:
        for namespace in plan.namespaces(pki):
            for item in pki.store.named("ConfigMap", namespace, name):
                if not item.is_local_config and item.label("trust.cert-manager.io/bundle") != name:
                    results.error("trust-manager would overwrite this; give the new bundle another name", item)
    for signer in plan.signers:
        secret = File("Secret", pki.root.namespace, signer.object_name, "tls.crt")
        places = [cert.at for cert in pki.store.planned(secret) if cert not in pki.own_signers]
        places += [
            item.location
            for item in pki.store.holders(secret)
            if item.annotation("cert-manager.io/certificate-name") != signer.object_name and not item.is_local_config
        ]
        for at in places:
            results.error(f"the signer {signer.name} needs {secret.owner} for its key; rename the signer", at)


def _report_old_secrets(results: Results, pki: Pki, plan: Plan, spec: Spec) -> None:
    """Refuse a moving Certificate's Secret: applying it would put the root's certificate back."""
    for item in plan.moves if spec.phase != "trust-both" else ():
        cert = pki.store.plans[item]
        if any(twin in pki.under_root for twin in cert.twins):
            for secret in pki.store.holders(cert.file):
                if not secret.is_local_config:
                    problem = f"this would overwrite the reissued certificate of {item.name} with the root's"
                    results.error(f"{problem}; remove it from the list, and keep it from being pruned", secret)


def _report_earlier_moves(results: Results, pki: Pki, plan: Plan, spec: Spec, step: Step) -> None:
    wanted = {signer.object_name for signer in plan.signers}
    for item, cert in pki.store.plans.items():
        issuer = next((issuer.name for issuer in pki.store.issuers_of(item) if step.owns(issuer)), None)
        if issuer is None or cert in pki.own_signers:
            continue
        if issuer not in wanted:
            results.error(f"its issuer {issuer} would be pruned; keep that signer until this has moved", cert.at)
        elif item not in plan.moves:
            results.error("an earlier run moved this; list it under a signer, or restore its issuerRef", cert.at)
        elif spec.phase == "trust-both" and issuer == plan.moves[item].object_name:
            results.warning("this is not moved back to the root; for that, restore the earlier files", cert.at)
    for use in plan.bundle_uses:
        if spec.phase != "split" and not pki.is_rooted(use):
            results.warning("this does not trust the root again; for that, restore the earlier files", use.at)
