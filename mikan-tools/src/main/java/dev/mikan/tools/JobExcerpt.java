package dev.mikan.tools;

import dev.mikan.Job;
import dev.mikan.JobOutput;
import dev.mikan.Jobs;
import dev.mikan.SecretMask;
import dev.mikan.internal.util.Text;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InterruptedIOException;

/**
 * A job's output from an offset on, for a model: all of it if that fits, else its head and tail. Only those ends are
 * fetched, however long the log is.
 *
 * <p>An offset may fall inside a secret, an escape sequence or a character. So each read begins a little earlier, and
 * those bytes go through the cleaner unseen. At the other end, whatever may begin such a thing is kept back, and the read
 * that goes on from there shows it.
 */
final class JobExcerpt {
    private static final int WINDOW_BYTES = 64 << 10;

    /** For output that cleaning shrinks, such as a progress bar's. */
    private static final int WIDE_WINDOW_BYTES = 1 << 20;

    private final Jobs jobs;
    private final Job job;
    private final SecretMask mask;
    private final int lookBehind;
    private boolean overwritten;

    /** Raw output. The bytes before the offset {@code start} are only there to be looked behind at. */
    @SuppressWarnings("ArrayRecordComponent") // It is never compared.
    private record Window(JobOutput read, byte[] bytes, long start) {
        long end() {
            return Math.max(start, read.next());
        }
    }

    JobExcerpt(Jobs jobs, Job job, SecretMask mask) {
        this.jobs = jobs;
        this.job = job;
        this.mask = mask;
        // With room for colours and carriage returns inside the secret.
        this.lookBehind = 4096 + 2 * mask.longestValue();
    }

    String from(long offset) throws IOException {
        long size = job.outputBytes();
        Window head = fetch(offset, Math.min(size, offset + WINDOW_BYTES));
        if (head.start() > offset) {
            head = fetch(offset, Math.min(size, head.start() + WINDOW_BYTES));
        }
        if (head.end() < size && Excerpt.fits(clean(head, head.end()))) {
            head = fetch(offset, Math.min(size, head.start() + WIDE_WINDOW_BYTES));
        }
        String before = head.start() > offset ? "[" + dropped(head.read()) + "]\n" : "";
        String whole = clean(head, head.end());
        if (head.end() >= size && Excerpt.fits(whole)) {
            return OutputText.whole(before + whole, overwritten);
        }

        long cut = fitsHalf(whole) ? head.end() : endOfHalf(head);
        Window tail = fetch(Math.max(cut, size - WINDOW_BYTES), size);
        if (tail.start() > cut && fitsHalf(clean(tail, tail.end()))) {
            tail = fetch(Math.max(Math.max(cut, tail.read().gapEnd()), size - WIDE_WINDOW_BYTES), size);
        }
        String rest = "To read on from here, pass offset " + cut
                + ". Or grep " + Text.line(mask.apply(head.read().files())) + " with bash."
                + (tail.read().gapEnd() > Math.max(cut, tail.read().gapStart()) ? " " + dropped(tail.read()) : "");
        String start = before + clean(head, cut);
        String end = Excerpt.lastHalf(clean(tail, tail.end()));
        return OutputText.ends(start, size, rest, end, overwritten);
    }

    private Window fetch(long start, long end) {
        var bytes = new ByteArrayOutputStream();
        long from = Math.clamp(start - lookBehind, 0, end);
        JobOutput read = jobs.read(job.id(), from, end, bytes);
        if (read.next() <= start
                && start >= read.gapStart()
                && from < read.gapStart()
                && read.gapStart() < Math.min(end, read.gapEnd())) {
            // All that it got lies before the gap, and all that is wanted after it.
            bytes.reset();
            read = jobs.read(job.id(), read.gapStart(), end, bytes);
        }
        // The bytes just after a gap may be the end of a secret whose start is gone.
        return new Window(
                read, bytes.toByteArray(), read.start() > from ? Math.max(start, read.start() + lookBehind) : start);
    }

    /** The text of a window, up to the offset {@code end}. If that is far too long for a reply, only its end. */
    private String clean(Window window, long end) throws IOException {
        if (Thread.currentThread().isInterrupted()) {
            throw new InterruptedIOException("the call was cancelled");
        }
        int length = Math.clamp(end - window.read().start(), 0, window.bytes().length);
        int unseen = Math.clamp(window.start() - window.read().start(), 0, length);
        var text = new ByteArrayOutputStream();
        var cleaner = new OutputCleaner(mask, piece -> {
            text.writeBytes(piece);
            // Cleaning can also make output longer, as when it moves the cursor to the right.
            if (text.size() > 4 * WINDOW_BYTES) {
                byte[] all = text.toByteArray();
                text.reset();
                text.write(all, all.length - WINDOW_BYTES, WINDOW_BYTES);
            }
        });
        cleaner.write(window.bytes(), 0, unseen);
        cleaner.settle();
        text.reset();
        long overwritesUnseen = cleaner.overwrites();
        cleaner.write(window.bytes(), unseen, length - unseen);
        cleaner.settle();
        if (end == job.outputBytes() && job.state() != Job.State.RUNNING) {
            cleaner.close();
        }
        overwritten |= cleaner.overwrites() > overwritesUnseen;
        return OutputText.decode(text.toByteArray());
    }

    /** The offset up to which a window fills half of a reply. It is a line's end, if one is near. */
    private long endOfHalf(Window window) throws IOException {
        long fitting = window.start();
        for (long tooFar = window.end() + 1; tooFar - fitting > 1; ) {
            long middle = (fitting + tooFar) / 2;
            if (fitsHalf(clean(window, middle))) {
                fitting = middle;
            } else {
                tooFar = middle;
            }
        }
        for (long end = fitting; end > (window.start() + fitting) / 2; end--) {
            if (window.bytes()[(int) (end - 1 - window.read().start())] == '\n') {
                return fitsHalf(clean(window, end)) ? end : fitting;
            }
        }
        return fitting;
    }

    private static boolean fitsHalf(String text) {
        return Excerpt.firstHalf(text).length() == text.length();
    }

    private String dropped(JobOutput read) {
        return "The output from offset " + read.gapStart() + " to " + (read.gapEnd() + lookBehind)
                + " was dropped, because the job passed its limit, sandbox.jobOutput.";
    }
}
