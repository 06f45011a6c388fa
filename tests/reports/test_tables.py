import csv
import io

import pytest
from prometheus_client.parser import text_string_to_metric_families

from seatrial.record import Baseline, MetricRecord
from seatrial.reports.prometheus import prometheus_text
from seatrial.reports.scaling import scaling_csv
from tests.history.runs import case, run


def throughput(nodes, total, **fields):
    values = {"images_per_second": total, "per_device": total / nodes / 4}
    metrics = [MetricRecord(name=name, value=value) for name, value in values.items()]
    return case("test_throughput", node_count=nodes, metrics=metrics, **fields)


def test_the_scaling_table_keeps_the_row_of_a_failed_node_count():
    poor = case(
        "test_scaling", cause="poor-scaling", node_count=4, metrics=[MetricRecord(name="efficiency", value=0.75)]
    )
    lost = case("test_throughput", cause="never-started", node_count=8)
    record = run(throughput(4, 600), throughput(2, 400), poor, lost, case("test_allreduce", node_count=3))
    assert scaling_csv(record).splitlines() == [
        "target,variant,nodes,images_per_second,per_device,speedup,efficiency,outcome",
        "tf@gpu,,2,400,50,1,1,passed",
        "tf@gpu,,4,600,37.5,1.5,0.75,failure",
        "tf@gpu,,8,,,,,error",
    ]
    assert scaling_csv(run(case())) == ""


@pytest.mark.parametrize(
    "name", ["=1+1", "+1", "-1", "@SUM(1)", "\t=1", "\r=1", " =1", 'a",=1', "a;=1", "a\n=1", "a\t=1"]
)
def test_no_cell_becomes_a_formula(name):
    text = scaling_csv(run(throughput(1, 10, variant=name, target=name)))
    assert [len(row) for row in csv.reader(io.StringIO(text))] == [8, 8]
    for delimiter in ",;\t":
        cells = [cell for row in csv.reader(io.StringIO(text), delimiter=delimiter) for cell in row]
        assert not [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))]


def test_a_prometheus_parser_reads_the_metrics():
    awkward = 'a"b\\c\nd é'
    speed = MetricRecord(name=awkward, value=90.5, unit="GB/s", better="higher", baseline=Baseline(level=100))
    failed = case(cause="regression", metrics=[speed, MetricRecord(name="loss", value=float("nan"))])
    twin = case(id="other.py::test_a[tf@gpu]")
    record = run(failed, twin, case("test_b", outcome="skipped"), site=awkward)
    families = text_string_to_metric_families(prometheus_text(record))
    samples = {family.name.removeprefix("seatrial_"): family.samples for family in families}
    values = {name: [sample.value for sample in found] for name, found in samples.items()}
    assert values == {
        "last_run_timestamp_seconds": [record.ended.timestamp()],
        "last_run_duration_seconds": [540],
        "last_run_passed": [0],
        "checks": [1, 1, 0, 1],
        "check_passed": [0, 1],
        "check_cause": [1],
        "metric": [90.5],
        "metric_baseline": [100],
    }
    assert samples["metric"][0].labels["site"] == samples["metric"][0].labels["metric"] == awkward
