"""Credentials, regions and endpoints come from AWS's variables and files, and stay secret."""

import pickle
import subprocess
import traceback

import pytest
from mock_server import MockServer, Reply, s3_error
from numbered import check_steps, write_steps

import stepwell as sw
from s3_server import KEY_ID, SECRET, variables

URL = "s3://bucket/run.sw"
TOKEN = "Dummy//token+" + "x" * 1500 + "=="


@pytest.fixture
def files(mock, monkeypatch, tmp_path):
    """Leaves only ~/.aws, and gives a call that saves a file there. A request that misses the
    endpoint goes to the mock as to a proxy, which refuses it."""
    for name in variables(""):
        monkeypatch.delenv(name)
    monkeypatch.setenv("all_proxy", mock.endpoint)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("STEPWELL_RETRY_SECONDS", "0")
    mock.hook = lambda request: Reply(403) if request.method == "CONNECT" else None
    (tmp_path / ".aws").mkdir()

    def save(name, text, encoding="utf-8"):
        (tmp_path / ".aws" / name).write_bytes(text.replace("URL", mock.endpoint).encode(encoding))

    save("config", "[default]\nendpoint_url = URL\n")
    return save


def signer(mock, secret=SECRET):
    """Reads, and gives the key id, the region and the token of the requests."""
    mock.requests.clear()
    assert check_steps(URL) == [0, 0, 0]
    assert all(request.is_signed_with(secret) for request in mock.requests)
    (found,) = {
        (r.credential[0], r.credential[2], r.headers["x-amz-security-token"]) for r in mock.requests
    }
    return found


def test_variables(mock, monkeypatch):
    assert signer(mock) == (KEY_ID, "us-east-1", None)
    monkeypatch.setenv("AWS_SESSION_TOKEN", TOKEN)
    monkeypatch.setenv("AWS_DEFAULT_REGION", "eu-north-1")
    monkeypatch.setenv("AWS_REGION", "")
    monkeypatch.setenv("AWS_ENDPOINT_URL_S3", "")
    monkeypatch.setenv("AWS_ENDPOINT_URL", mock.endpoint + "/")
    assert signer(mock) == (KEY_ID, "eu-north-1", TOKEN)


@pytest.mark.parametrize(
    "text",
    [
        f"[default]\naws_access_key_id = A\naws_secret_access_key = {SECRET}\n",
        f"\ufeff[default]\r\naws_access_key_id=A\r\naws_secret_access_key={SECRET}",
        f"[default] # me\n  AWS_ACCESS_KEY_ID\t= A \n  AWS_SECRET_ACCESS_KEY: {SECRET}\n",
        f"[default]\n# aws_access_key_id = B\naws_access_key_id = A # new\n; old\n\n"
        f"aws_secret_access_key = {SECRET}\n[default2]\naws_access_key_id = C\n",
    ],
)
def test_credentials_files_as_people_save_them(text, files, mock):
    files("credentials", text)
    assert signer(mock) == ("A", "us-east-1", None)


@pytest.mark.parametrize("title", ["profile my lab", 'profile "my lab"', " profile  my lab "])
def test_profiles(title, files, mock, monkeypatch):
    files(
        "config",
        f"[default]\nregion = a\n[{title}]\nregion = eu-west-3\nendpoint_url = URL\n"
        "aws_access_key_id = OLD\naws_secret_access_key = old\naws_session_token = old\n"
        "[sso-session my lab]\nregion = b\n",
    )
    keys = f"aws_access_key_id = B\naws_secret_access_key = {SECRET}\n"
    files("credentials", f"[my lab]\n{keys}")
    monkeypatch.setenv("AWS_PROFILE", "my lab")
    assert signer(mock) == ("B", "eu-west-3", None)
    files("credentials", f"[my lab]\n{keys}aws_session_token = {TOKEN}\n")
    assert signer(mock) == ("B", "eu-west-3", TOKEN)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "C")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "other")
    assert signer(mock, "other") == ("C", "eu-west-3", None)


@pytest.mark.parametrize(
    "text",
    [
        "[services mine]\ns3 =\n  endpoint_url = URL\nsqs =\n  endpoint_url = http://127.0.0.1:0\n"
        "[default]\nservices = mine\nendpoint_url = http://127.0.0.1:0\n",
        "[default]\ns3 =\n\tmax_queue_size = 5\n\tendpoint_url = URL\n"
        "s3api =\n\tendpoint_url = http://127.0.0.1:0\n",
        "[default]\nsqs =\n  endpoint_url = http://127.0.0.1:0\nendpoint_url = URL\n",
    ],
)
def test_endpoints_for_one_service(text, files):
    files("config", text)
    assert check_steps(URL) == [0, 0, 0]


@pytest.mark.parametrize(
    ("bucket", "config", "host"),
    [
        ("data-1", "", "data-1.s3.us-east-1.amazonaws.com:443"),
        ("data", "region = eu-west-1", "data.s3.eu-west-1.amazonaws.com:443"),
        ("data", "region = cn-north-1", "data.s3.cn-north-1.amazonaws.com.cn:443"),
        ("data.example", "", "s3.us-east-1.amazonaws.com:443"),
        ("data", "endpoint_url = https://s3.invalid", "s3.invalid:443"),
        (
            "data",
            "endpoint_url = https://s3.invalid\ns3 =\n  addressing_style = virtual",
            "data.s3.invalid:443",
        ),
    ],
)
def test_host_names(bucket, config, host, files, mock):
    files("config", f"[default]\n{config}\n")
    with pytest.raises(sw.StorageError):
        sw.open(f"s3://{bucket}/run.sw")
    assert {(request.method, request.target) for request in mock.requests} == {("CONNECT", host)}


def test_a_public_bucket_needs_no_credentials(files, mock):
    assert check_steps(URL) == [0, 0, 0]
    assert not any(request.credential for request in mock.requests)
    mock.hook = lambda request: s3_error(403, "AccessDenied")
    with pytest.raises(PermissionError, match="no AWS credentials"):
        sw.open(URL)


@pytest.mark.parametrize("key", ["sso_session", "role_arn", "credential_process"])
def test_a_profile_that_needs_a_tool_reads_only_public_buckets(key, files, mock):
    files("config", f"[default]\nendpoint_url = URL\n{key} = something\n")
    assert check_steps(URL) == [0, 0, 0]
    mock.hook = lambda request: s3_error(403, "AccessDenied")
    with pytest.raises(PermissionError, match=f"{key}.*export-credentials"):
        sw.open(URL)


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("AWS_PROFILE", "absent", 'no profile "absent"'),
        ("AWS_DEFAULT_PROFILE", "absent", 'no profile "absent"'),
        ("AWS_ACCESS_KEY_ID", "A", "no secret key"),
        ("AWS_ACCESS_KEY_ID", "A\r\nHost: b", "control character"),
        ("AWS_REGION", "a.b/", "no AWS region"),
        ("STEPWELL_RETRY_SECONDS", "5m", "must be a number"),
        ("AWS_ENDPOINT_URL", "127.0.0.1:9", "https://host:port"),
    ],
)
def test_bad_settings_are_named_before_any_request(name, value, message, files, mock, monkeypatch):
    monkeypatch.setenv(name, value)
    with pytest.raises(sw.ParameterError, match=message):
        sw.open(URL)
    assert not mock.requests


def test_a_file_in_utf_16_is_named(files):
    files("credentials", "[default]\n", "utf-16")
    with pytest.raises(sw.ParameterError, match=r"credentials.* is not UTF-8"):
        sw.open(URL)


def test_a_token_that_a_tool_has_renewed_is_taken_up(files, mock):
    text = (
        f"[default]\naws_access_key_id = A\naws_secret_access_key = {SECRET}\naws_session_token ="
    )
    files("credentials", f"{text} old")
    with sw.open(URL) as ds:
        expired = s3_error(400, "ExpiredToken")
        mock.hook = lambda r: expired if r.headers["x-amz-security-token"] == "old" else None
        with pytest.raises(PermissionError, match="ExpiredToken"):
            ds.refresh()
        files("credentials", f"{text} new")
        assert ds.refresh() == 3


@pytest.mark.parametrize("status", [301, 400])
def test_a_bucket_in_another_region_is_found(status, mock):
    moved = s3_error(status, "PermanentRedirect", x_amz_bucket_region="ap-south-1")
    mock.hook = lambda request: moved if request.credential[2] != "ap-south-1" else None
    assert check_steps(URL) == [0, 0, 0]


def test_a_wrong_secret(direct, folder, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    for mode in "rw":
        with pytest.raises(PermissionError, match=r"403.*SignatureDoesNotMatch"):
            sw.open(f"s3://{folder}", mode)


def test_a_signed_request_follows_no_redirect(mock, site):
    with MockServer(site) as other:
        mock.hook = lambda r: Reply(307, headers={"Location": other.endpoint + r.target})
        with pytest.raises(sw.StorageError, match="redirected"):
            sw.open(URL)
        assert not other.requests


def test_a_password_does_not_follow_a_redirect(mock, site, tmp_path):
    (tmp_path / ".netrc").write_text("machine localhost login me password dummy\n")
    with MockServer(site) as other:
        mock.hook = lambda r: Reply(302, headers={"Location": other.endpoint + r.target})
        assert check_steps(f"http://localhost:{mock.server_port}/bucket/run.sw") == [0, 0, 0]
    assert {r.headers["Authorization"] for r in mock.requests} == {"Basic bWU6ZHVtbXk="}
    assert {r.headers["Authorization"] for r in other.requests} == {None}


def test_no_pickle_or_dataset_holds_a_secret(direct, folder, tmp_path):
    write_steps(f"s3://{folder}", "w", range(1))
    direct.download(folder, tmp_path / "copy")
    kept = b"".join(path.read_bytes() for path in (tmp_path / "copy").iterdir())
    with sw.open(f"s3://{folder}") as ds:
        kept += pickle.dumps([ds, ds["field"], ds.samples()]) + repr([ds, ds.info]).encode()
    assert SECRET.encode() not in kept and KEY_ID.encode() not in kept


def test_no_message_repeats_what_a_server_says_of_the_credentials(mock, monkeypatch):
    monkeypatch.setenv("AWS_SESSION_TOKEN", TOKEN)
    mock.hook = lambda request: s3_error(400, "InvalidToken", f"<Message>{TOKEN}</Message>")
    with pytest.raises(PermissionError, match="InvalidToken") as caught:
        sw.open(URL)
    assert "Dummy" not in str(caught.value)


@pytest.mark.parametrize(
    "form",
    [
        "http://me:hunter2@HOST/bucket/run.sw",
        "http://hunter2@HOST/bucket/run.sw",
        "http://HOST/bucket/run.sw?X-Amz-Signature=hunter2",
        "s3://bucket/run.sw?X-Amz-Signature=hunter2",
        "s3://KEY:hunter2/hunter2@bucket/run.sw",
        "s3:/KEY:hunter2@bucket/run.sw",
        "ftp://me:hunter2@HOST/run.sw",
    ],
)
def test_a_url_with_a_secret_is_refused_and_not_shown(form, mock, site, tmp_path):
    url = form.replace("HOST", f"127.0.0.1:{mock.server_port}")
    for path, mode in [(url, "r"), (url, "w"), ([url, url], "r")]:
        with pytest.raises((sw.ArgumentError, sw.UnsupportedError)) as caught:
            sw.open(path, mode)
        assert "hunter2" not in "".join(traceback.format_exception(caught.value))
    for words in (
        ["ls", url],
        ["verify", url],
        ["convert", url, tmp_path / "out.sw"],
        ["copy", url, tmp_path / "out.sw"],
        ["copy", site / "bucket/run.sw", url],
    ):
        done = subprocess.run(["stepwell", *words], capture_output=True, text=True, timeout=120)
        assert done.returncode != 0 and "hunter2" not in done.stdout + done.stderr
    assert not mock.requests
