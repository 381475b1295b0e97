"""stepwell.adios2 on real ranks."""

from test_mpi import mpirun, pytestmark  # noqa: F401

import stepwell as sw


def test_ranks_write_every_kind_of_variable_and_read_it(path):
    code = """
        import stepwell.adios2 as adios2
        with adios2.Stream(path, "w", comm) as out:
            for _ in out.steps(2):
                step = out.current_step()
                out.write("rows", np.full((1, 2), rank + step), [ranks, 2], [rank, 0], [1, 2])
                out.write("local", np.arange(rank), [], [], [rank])
                out.write("each", 10 * rank, [adios2.LocalValueDim])
                out.write("joined", np.full((rank, 1), rank), [adios2.JoinedDim, 1], [], [rank, 1])
                out.write("same", step)
                if rank == 1:
                    out.write_attribute("units", "K", "rows")
                    out.write_attribute("title", "three ranks")
        with adios2.Stream(path, "r", comm) as source:
            for _ in source.steps(timeout=30):
                step = source.current_step()
                assert source.read("rows").tolist() == [[r + step] * 2 for r in range(ranks)]
                assert source.read("local", block_id=rank).tolist() == list(range(rank))
                assert source.read("each").tolist() == [0, 10, 20] and source.read("same") == step
                assert source.read("joined").tolist() == [[1], [2], [2]]
                assert source.read_attribute("units", "rows") == "K"
                assert source.read_attribute("title") == "three ranks"
                blocks = source.engine.blocks_info("rows", step)
                assert [block["WriterID"] for block in blocks] == ["0", "1", "2"]
            assert source.loop_index() == 2

        # Only one rank puts, and none begins a step.
        with adios2.open(path + ".once", "w", comm) as out:
            if rank == 2:
                out.write("only", np.array(5))
        assert sw.open(path + ".once").read("only") == 5

        # ADIOS2 would keep one of these values without a word.
        with adios2.Stream(path + ".differs", "w", comm) as out:
            out.begin_step()
            out.write("rank", rank)
            assert all(isinstance(error, sw.MismatchError) for error in errors_of(out.end_step))
            out.begin_step()
            out.write("rank", 0)
    """
    mpirun(3, code, path)
    assert sw.open(f"{path}.differs")["rank"][:].tolist() == [0]


def test_sst_streams_from_two_ranks_to_two(path):
    code = """
        import stepwell.adios2 as adios2
        side = comm.Split(rank < 2)
        io = adios2.ADIOS(side).DeclareIO("io")
        io.SetEngine("SST")
        io.SetParameters({"QueueLimit": "2", "OpenTimeoutSecs": "50"})
        field = np.arange(8.0).reshape(2, 4)
        if rank < 2:
            with adios2.Stream(io, path, "w") as out:
                comm.Barrier()
                for _ in out.steps(4):
                    out.write("T", field[rank] + out.current_step(), [2, 4], [rank, 0], [1, 4])
                    out.write_attribute("units", "K", "T")
                    out.write_attribute("title", "live")
        else:
            with adios2.Stream(io, path, "r") as source:
                assert source.inquire_variable("T") is None
                assert source.begin_step(timeout=0) == adios2.StepStatus.NotReady
                comm.Barrier()
                for _ in source.steps(timeout=50):
                    expected = field[:, side.rank :][:, :2] + source.current_step()
                    assert np.array_equal(source.read("T", [0, side.rank], [2, 2]), expected)
                    assert source.available_variables()["T"]["Shape"] == "2, 4"
                    assert list(source.available_attributes()) == ["T/units", "title"]
                    assert source.read_attribute("T/units") == "K"
                    assert len(source.engine.blocks_info("T", source.current_step())) == 2
                print(f"{source.loop_index()} {source.step_status().name}")
    """
    assert mpirun(4, code, path).stdout.count("4 EndOfStream") == 2
    assert not path.exists()


def test_a_rank_that_leaves_by_an_exception_waits_for_no_other(path):
    code = """
        import stepwell.adios2 as adios2
        try:
            with adios2.Stream(path, "w", comm) as out:
                for _ in out.steps(2):
                    out.write("x", [1 / (2 - rank - out.current_step())], [2], [rank], [1])
        except (ZeroDivisionError, sw.CancelledError) as error:
            os.write(1, f"{type(error).__name__} {'division' in str(error)}\\n".encode())

        with adios2.Stream(path + ".stuck", "w", comm) as out:
            if rank == 1:
                raise KeyError("the cause")
            comm.Barrier()
    """
    result = mpirun(2, code, path, check=False)
    assert result.returncode and "KeyError: 'the cause'" in result.stderr
    assert "ZeroDivisionError True" in result.stdout and "CancelledError True" in result.stdout
    assert sw.open(path)["x"][:].tolist() == [[0.5, 1]]
