"""Xacro without ROS, and what a file is not allowed to do."""

import pytest

from pg_arm_assets.errors import DescriptionError
from urdfs import arm, describe, save, shape_of

NAMESPACE = '<robot xmlns:xacro="http://www.ros.org/wiki/xacro" '


def xacro(head, length="0.2"):
    body = arm().replace("0 0 0.2", f"0 0 {length}").replace("<robot ", NAMESPACE)
    return body.replace('name="test">', f'name="test">{head}')


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_arguments_includes_yaml_and_packages_with_other_folder_names(tmp_path, encoding):
    shared = tmp_path / "é repo" / "common-main"
    save(shared / "package.xml", "<package><name>maker_common</name></package>")
    save(shared / "sizes.yaml", "link: {length: 0.05}")
    sizes = "${xacro.load_yaml('sizes.yaml')}"
    included = (
        f'{NAMESPACE}><xacro:property name="sizes" value="{sizes}" lazy_eval="false"/></robot>'
    )
    save(shared / "sizes.xacro", included.encode(encoding))
    head = (
        '<xacro:arg name="times" default="1"/><xacro:property name="times" value="$(arg times)"/>'
        '<xacro:include filename="$(find maker_common)/sizes.xacro"/>'
        '<xacro:include filename="absent.xacro" optional="true"/>'
    )
    content = xacro(head, "${times * sizes['link'].length}").encode(encoding)
    expanded = describe(tmp_path / "é repo/arm/urdf/a.xacro", content, xacro_args=("times:=4",))
    assert shape_of(expanded) == shape_of(describe(tmp_path / "plain.urdf", arm()))


@pytest.mark.parametrize(
    ("content", "arguments", "message"),
    [
        (xacro("", "$(arg size)"), (), "'size' is missing.*--xacro-args size:="),
        (xacro("", "$(arg size)"), ("size=1",), "not written name:=value"),
        (xacro('<xacro:arg name="size" default="1"/>'), ("sise:=2",), "no argument 'sise'.*: size"),
        (
            xacro('<xacro:include filename="$(find absent)/a.xacro"/>'),
            (),
            "'absent'.*--package-path",
        ),
        (xacro('<xacro:include filename="gone.xacro"/>'), (), "gone.xacro is missing"),
        (xacro('<xacro:include filename="a.xacro"/>'), (), "nest without end"),
        (xacro('<xacro:macro name="m"><xacro:m/></xacro:macro><xacro:m/>'), (), "nest without end"),
        (xacro("", "${'0' * 10**10}"), (), "400 MB"),
        (xacro("", "${9**9**9}"), (), "over 5 s"),
        (arm(), ("size:=1",), "takes no xacro arguments"),
    ],
    ids=range(10),
)
def test_what_is_missing_or_endless_is_named(tmp_path, content, arguments, message):
    with pytest.raises(DescriptionError, match=message):
        describe(tmp_path / "a.xacro", content, xacro_args=arguments)


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("${(lambda: (0).__class__)()}", "'__class__' is not allowed"),
        ("${(x for x in []).gi_frame}", "'gi_frame' is not allowed"),
        ("${xacro.load_yaml._secret}", "not subscriptable"),
        ("${python.vars(xacro.load_yaml)}", "vars"),
        ("$(eval [open for _ in [0]])", "open"),
        ("${xacro.load_yaml('private.txt')}", "may only read"),
    ],
)
def test_an_expression_cannot_reach_the_interpreter_or_other_files(tmp_path, expression, message):
    save(tmp_path / "private.txt", "0.2")
    with pytest.raises(DescriptionError, match=message):
        describe(tmp_path / "a.xacro", xacro("", expression))


def test_includes_of_any_name_json_and_keys_that_look_private(tmp_path):
    save(tmp_path / "sizes.json", '{"_u": {"cr_length": 0.2}}')
    sizes = '<xacro:property name="sizes" value="${xacro.load_yaml(\'sizes.json\')}"/>'
    save(tmp_path / "wrist.transmission", f"{NAMESPACE}>{sizes}</robot>")
    content = xacro('<xacro:include filename="wrist.transmission"/>', "${sizes._u.cr_length}")
    assert describe(tmp_path / "a.xacro", content).tool[2, 3] == 0.2


def test_environment_variables_are_neither_read_nor_silently_ignored(tmp_path, monkeypatch):
    path = save(tmp_path / "a.xacro", xacro("", "$(optenv ARM_LENGTH 0.2)"))
    assert describe(path).tool[2, 3] == 0.2
    monkeypatch.setenv("ARM_LENGTH", "0.31")
    with pytest.raises(DescriptionError, match="--xacro-args ARM_LENGTH:=") as refusal:
        describe(path)
    assert "0.31" not in str(refusal.value)
    assert describe(path, xacro_args=("ARM_LENGTH:=0.3",)).tool[2, 3] == 0.3
