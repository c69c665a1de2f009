"""What the kube_status action does with the readings, as a process of its own for tests.bench.scale to measure."""

from __future__ import annotations

import gc
import json
import sys
from pathlib import Path

from plugins.module_utils.cluster.rollout.plan import Host
from plugins.module_utils.cluster.snapshot import Cluster
from plugins.module_utils.records import dump, load
from plugins.module_utils.status.cluster_status import ClusterStatus
from plugins.plugin_utils.status.hosts import HostStatus
from plugins.plugin_utils.status.report_files import write_report
from plugins.plugin_utils.status.table import table_lines
from tests.bench.generated_fleet import report_of


def main(folder: Path) -> None:
    gc.disable()
    hosts = [load(HostStatus, host) for host in json.loads((folder / "hosts.json").read_text())]
    cluster = load(Cluster, json.loads((folder / "snapshot.json").read_text()))

    def read(planned: list[Host]) -> ClusterStatus:
        (folder / "request.json").write_text(json.dumps(dump(planned)))
        return load(ClusterStatus, json.loads((folder / "reading.json").read_text()))

    report = report_of(hosts, cluster, read)
    print("\n".join(table_lines(report)))
    write_report(report, folder)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
