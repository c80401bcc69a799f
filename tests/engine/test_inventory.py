from krm_sdk import KubeObject, ResourceList
from krmkit.steps.engine.inventory import Inventory


def test_groups_follow_the_list_and_each_item_is_read_once():
    asked = []

    def initial(item):
        asked.append(item.name)
        return item.name[0]

    ant, ape, bee = (KubeObject({"kind": "Pod", "metadata": {"name": name}}) for name in ("ant", "ape", "bee"))
    resources = ResourceList([ant])
    inventory = Inventory(resources)
    inventory.values["kept"] = True
    assert inventory.grouped(initial) == {"a": [ant]}
    resources.items += [bee, ape]
    assert inventory.grouped(initial) == {"a": [ant, ape], "b": [bee]}
    assert (asked, inventory.values) == (["ant", "bee", "ape"], {"kept": True})
    resources.items[0:2] = [bee]
    assert (inventory.grouped(initial), inventory.values) == ({"a": [ape], "b": [bee]}, {})
    assert inventory.grouped(initial, "Service") == {}
