$(OUT)/obj/src/out/flame/svg.o: src/out/flame/svg.js
$(OUT)/obj/src/out/flame/html.o: $(addprefix src/out/flame/,page.html page.css model.js page.js)
