//go:build !purego

#include "textflag.h"
#include "go_asm.h"

// An element is copied as a whole block, whatever its length. It starts at least
// SLACK bytes before the end of both buffers, which covers its tag, 64 bytes of
// content rounded up to a block, and the next tag.
#define SLACK 80

#define IN      R8
#define OUT     R9
#define START   R10
#define IN_END  R11
#define OUT_END R12
#define INFOS   R13
#define TAG     AX
#define INFO    BX
#define OFFSET  SI
#define FROM    DI

// func decodeRun(dst, src []byte, d, s int, infos *[256]tagInfo) (nextD, nextS int)
TEXT ·decodeRun(SB), NOSPLIT, $0-88
	MOVQ dst_base+0(FP), START
	MOVQ dst_len+8(FP), OUT_END
	LEAQ -SLACK(START)(OUT_END*1), OUT_END
	MOVQ d+48(FP), OUT
	ADDQ START, OUT
	MOVQ src_base+24(FP), IN
	MOVQ src_len+32(FP), IN_END
	LEAQ -SLACK(IN)(IN_END*1), IN_END
	ADDQ s+56(FP), IN
	MOVQ infos+64(FP), INFOS

reload:
	MOVBLZX (IN), TAG
	CMPQ    IN, IN_END
	JGE     done

	PCALIGN $32

next:
	CMPQ    OUT, OUT_END
	JGE     done
	LEAQ    (TAG)(TAG*1), INFO
	MOVWLZX 1(IN), OFFSET
	ANDL    tagInfo_mask(INFOS)(INFO*8), OFFSET
	ADDL    tagInfo_high(INFOS)(INFO*8), OFFSET
	MOVQ    OUT, FROM
	SUBQ    OFFSET, FROM
	CMPQ    FROM, START
	JLT     done
	CMPL    OFFSET, tagInfo_leastOffset(INFOS)(INFO*8)
	JB      unusual

	// Both places where the next tag could be are read before it is known which counts.
	MOVL    TAG, CX
	SHRL    $2, CX
	INCQ    IN
	MOVBLZX 1(IN)(CX*1), DX
	INCL    CX
	ANDL    $3, TAG
	CMOVQEQ IN, FROM
	CMOVLNE TAG, CX
	MOVBLZX (IN)(TAG*1), TAG
	CMOVLEQ DX, TAG
	ADDQ    CX, IN

	MOVOU (FROM), X0
	MOVOU 16(FROM), X1
	MOVL  tagInfo_length(INFOS)(INFO*8), CX
	MOVOU X0, (OUT)
	MOVOU X1, 16(OUT)
	ADDQ  CX, OUT
	CMPQ  IN, IN_END
	JLT   next

done:
	SUBQ START, OUT
	MOVQ OUT, nextD+72(FP)
	SUBQ src_base+24(FP), IN
	MOVQ IN, nextS+80(FP)
	RET

	// The element is longer than a block, or repeats its own output.
unusual:
	MOVL  tagInfo_length(INFOS)(INFO*8), CX
	TESTL CX, CX
	JZ    done
	XORL  DX, DX
	ANDL  $3, TAG
	JNZ   backwards
	LEAQ  1(IN), FROM
	LEAQ  (FROM)(CX*1), IN
	JMP   words

backwards:
	TESTL OFFSET, OFFSET
	JZ    done
	LEAQ  1(IN)(TAG*1), IN
	CMPL  OFFSET, $8
	JAE   words

bytes:
	MOVBLZX (FROM)(DX*1), TAG
	MOVB    TAG, (OUT)(DX*1)
	INCL    DX
	CMPL    DX, CX
	JB      bytes
	ADDQ    CX, OUT
	JMP     reload

words:
	MOVQ (FROM)(DX*1), TAG
	MOVQ TAG, (OUT)(DX*1)
	MOVQ 8(FROM)(DX*1), TAG
	MOVQ TAG, 8(OUT)(DX*1)
	ADDL $16, DX
	CMPL DX, CX
	JB   words
	ADDQ CX, OUT
	JMP  reload
