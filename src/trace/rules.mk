$(OUT)/obj/src/trace/table.o: src/trace/calls.txt src/trace/types.txt
